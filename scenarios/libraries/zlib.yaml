name: zlib compresses and restores across reloads
tags: [libraries]
steps:
  - repeat: 20
    steps:
      - load: libz.so.1
      - call: z.compress
        args:
          - {buffer: 64, save: packed}
          - {inout: size, type: ulong, value: 64}
          - to be or not to be
          - 18
        returns: int
        equals: 0
      - call: z.uncompress
        args: [{buffer: 64, save: text}, {inout: length, type: ulong, value: 63}, $packed, $size]
        returns: int
        equals: 0
      - check: $text
        equals: to be or not to be
      - unload: z
      - unloaded: z
