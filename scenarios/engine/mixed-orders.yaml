# Initialize and finalize calls mixed in every order, also a finalize before its initialize, which
# must not take another user's reference.
name: initialize and finalize mix in every order
tags: [engine, correct, orders]
shake: none
env: {ENGINE_PASS_PATH: passes/native}
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/libengine.so
    as: engine
  - {call: engine.engine_environment_create, args: ["cpu"], equals: 0}
  - any-order:
      - - {call: engine.engine_session_initialize, equals: 0}
        - call: engine.engine_session_run
          args: [x 2 3 add mul, {array: [2], type: double}, 1,
                 {buffer: 8}, {out: kernels, type: int}]
          equals: 0
        - {check: $kernels, equals: 1}
      - - {call: engine.engine_session_finalize, equals: 0, always: true}
      - - {call: engine.engine_generator_initialize, equals: 0}
        - call: engine.engine_generator_generate
          args: [x 2 3 add mul 1 mul neg neg relu, {buffer: 64}, 64]
          equals: x 5 mul neg neg relu
      - - {call: engine.engine_generator_finalize, equals: 0, always: true}
      - - {call: engine.engine_builder_finalize, equals: 0, always: true}
  - {call: engine.engine_session_finalize, equals: 0, always: true}
  - {call: engine.engine_generator_finalize, equals: 0, always: true}
  - {call: engine.engine_user_count, equals: 0}
  - unloaded: libpass_*
  - {call: engine.engine_environment_destroy, equals: 0, always: true}
  - unload: engine
