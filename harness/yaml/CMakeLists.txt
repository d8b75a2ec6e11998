dlshake_component(yaml dlshake_reports PkgConfig::YAML m)
