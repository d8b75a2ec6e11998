dlshake_component(reports PkgConfig::JANSSON PkgConfig::XML PkgConfig::ZLIB m)
