name: libcurl reads a local file across reloads
tags: [libraries]
steps:
  - repeat: 20
    steps:
      - load: libcurl.so.4
      - {call: curl.curl_global_init, args: [3], equals: 0} # CURL_GLOBAL_ALL
      - {call: curl.curl_easy_init, save: easy, not-equals: null}
      - call: curl.curl_easy_setopt
        args: [$easy, 10002, "file:///dev/null"] # CURLOPT_URL
        equals: 0
      - {call: curl.curl_easy_perform, args: [$easy], equals: 0}
      - {call: curl.curl_easy_cleanup, args: [$easy], always: true}
      - {call: curl.curl_global_cleanup, always: true}
      - unload: curl
      - unloaded: curl
