name: libuv runs a timer across reloads
tags: [libraries]
steps:
  - repeat: 20
    steps:
      - load: libuv.so.1
      - {call: uv.uv_loop_size, returns: ulong, at-most: 4096}
      - {call: uv.uv_loop_init, args: [{buffer: 4096, save: loop}], equals: 0}
      - {call: uv.uv_timer_init, args: [$loop, {buffer: 1024, save: timer}], equals: 0}
      - {call: uv.uv_timer_start, args: [$timer, {callback: noop}, 0, 0], equals: 0}
      - {call: uv.uv_run, args: [$loop, 0], equals: 0}
      - always: true
        steps:
          - {call: uv.uv_close, args: [$timer, null]}
          - {call: uv.uv_run, args: [$loop, 0], equals: 0}
          - {call: uv.uv_loop_close, args: [$loop], equals: 0}
      - unload: uv
      - unloaded: uv
