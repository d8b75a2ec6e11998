dlshake_component(tools dlshake_symbols PkgConfig::XML)
