dlshake_component(explore dlshake_supervise dlshake_detect dlshake_yaml)
if(TARGET test_explore)
    # Like dlshake, it finds the shim relative to itself.
    set_target_properties(test_explore PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_dependencies(test_explore dlshake-shim dlshake-audit cases)
endif()
