# Modules of both forms call each other from two threads at once.
name: both GIL forms in one process
tags: [gil, correct]
shake: [pause]
steps:
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libpython3.so
    as: python
    flags: [now, global, nodelete]
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libbridge_simple.so
    as: bridge
  - {call: bridge.bridge_acquire, equals: 0}
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libclient_simple_a.so
    as: simple
  - load: ${ENGINE_DIR:-../../build/fixtures/engine}/python/libclient_cached_a.so
    as: cached
  - {call: simple.client_evaluator, returns: pointer, save: simple_evaluate}
  - {call: cached.client_evaluator, returns: pointer, save: cached_evaluate}
  - parallel:
      - - call: simple.client_evaluate_through
          args: [$cached_evaluate, 6 * 7]
          returns: long
          equals: 42
      - - call: cached.client_evaluate_through
          args: [$simple_evaluate, 6 * 7]
          returns: long
          equals: 42
        - {call: cached.client_dissociate}
  # The same again in a forked child.
  - fork:
      - parallel:
          - - call: simple.client_evaluate_through
              args: [$cached_evaluate, 6 * 7]
              returns: long
              equals: 42
          - - call: cached.client_evaluate_through
              args: [$simple_evaluate, 6 * 7]
              returns: long
              equals: 42
            - {call: cached.client_dissociate}
  - unload: cached
  - unload: simple
  - {call: bridge.bridge_release, equals: 0, always: true}
  - unload: bridge
