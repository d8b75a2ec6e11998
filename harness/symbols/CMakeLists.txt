dlshake_component(symbols dlshake_reports PkgConfig::DW stdc++)
