dlshake_component(symbols dlshake_reports PkgConfig::DW PkgConfig::UNWIND PkgConfig::ZLIB stdc++)
