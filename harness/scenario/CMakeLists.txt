dlshake_component(scenario dlshake_plan dlshake_yaml dlshake_reports)
install(FILES scenario.schema.json DESTINATION share/dlshake)
