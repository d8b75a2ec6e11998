dlshake_component(scenario dlshake_plan dlshake_yaml dlshake_reports)
install(FILES scenario.schema.json DESTINATION share/dlshake)

if(DLSHAKE_TESTS)
    add_dependencies(test_scenario dlshake-driver)
    set(DLSHAKE_SCHEMA_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with PyYAML and jsonschema")
    add_test(NAME scenario_schema
             COMMAND ${DLSHAKE_SCHEMA_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/tests/schema_test.py)
endif()
