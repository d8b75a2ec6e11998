name: expat parses across reloads
tags: [libraries]
steps:
  - repeat: 20
    steps:
      - load: libexpat.so.1
      - {call: expat.XML_ParserCreate, args: [null], save: parser, not-equals: null}
      - call: expat.XML_SetElementHandler
        args: [$parser, {callback: noop}, {callback: noop}]
      - call: expat.XML_Parse
        args: [$parser, "<a><b/></a>", 11, true]
        equals: 1 # XML_STATUS_OK
      - {call: expat.XML_ParserFree, args: [$parser], always: true}
      - unload: expat
      - unloaded: expat
