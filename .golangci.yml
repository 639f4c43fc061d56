version: "2"

run:
  build-tags: [integration, bench, realmodel]

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
  settings:
    # Each layer of docs/architecture.md lists the packages of this module that it may import.
    depguard:
      rules:
        leaf:
          list-mode: lax
          files:
            - "${base-path}/internal/{appdir,arguments,ascii,atomicfile,csvtable,httpserver,logparse,mdparse,plainhttp,ratelimit}/**"
            - "${base-path}/internal/{rawjson,redact,text,timing,tooldiff,toolname,version,wirelog,yamljson}/**"
            - "!$test"
          deny: &module [{ pkg: github.com/patchbay-mcp/patchbay, desc: imports must point down the layers }]
          allow: [
            &appdir github.com/patchbay-mcp/patchbay/internal/appdir,
            &arguments github.com/patchbay-mcp/patchbay/internal/arguments,
            &ascii github.com/patchbay-mcp/patchbay/internal/ascii,
            &atomicfile github.com/patchbay-mcp/patchbay/internal/atomicfile,
            &csvtable github.com/patchbay-mcp/patchbay/internal/csvtable,
            &httpserver github.com/patchbay-mcp/patchbay/internal/httpserver,
            &logparse github.com/patchbay-mcp/patchbay/internal/logparse,
            &mdparse github.com/patchbay-mcp/patchbay/internal/mdparse,
            &plainhttp github.com/patchbay-mcp/patchbay/internal/plainhttp,
            &ratelimit github.com/patchbay-mcp/patchbay/internal/ratelimit,
            &rawjson github.com/patchbay-mcp/patchbay/internal/rawjson,
            &redact github.com/patchbay-mcp/patchbay/internal/redact,
            &text github.com/patchbay-mcp/patchbay/internal/text,
            &timing github.com/patchbay-mcp/patchbay/internal/timing,
            &tooldiff github.com/patchbay-mcp/patchbay/internal/tooldiff,
            &toolname github.com/patchbay-mcp/patchbay/internal/toolname,
            &version github.com/patchbay-mcp/patchbay/internal/version,
            &wirelog github.com/patchbay-mcp/patchbay/internal/wirelog,
            &yamljson github.com/patchbay-mcp/patchbay/internal/yamljson,
          ]
        infrastructure:
          list-mode: lax
          files: ["${base-path}/internal/{config,mcp,policy,process,telemetry}/**", "!$test"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson,
            &config github.com/patchbay-mcp/patchbay/internal/config,
            &mcp github.com/patchbay-mcp/patchbay/internal/mcp,
            &policy github.com/patchbay-mcp/patchbay/internal/policy,
            &process github.com/patchbay-mcp/patchbay/internal/process,
            &telemetry github.com/patchbay-mcp/patchbay/internal/telemetry,
          ]
        llm:
          list-mode: lax
          files: ["${base-path}/llm/*.go", "!$test"]
          deny: *module
        models:
          list-mode: lax
          files: ["${base-path}/internal/model/**", "${base-path}/llm/*/**", "!$test"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson, *process,
            &llm github.com/patchbay-mcp/patchbay/llm,
            &model github.com/patchbay-mcp/patchbay/internal/model,
          ]
        agent:
          list-mode: lax
          files: ["${base-path}/agent/**", "!$test"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson,
            &llm-core github.com/patchbay-mcp/patchbay/llm$,
            &model-textcall github.com/patchbay-mcp/patchbay/internal/model/textcall,
          ]
        hub:
          list-mode: lax
          files: ["${base-path}/hub/**", "!$test"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson, *config, *mcp, *policy, *process, *telemetry,
            &hub github.com/patchbay-mcp/patchbay/hub,
          ]
        builtin:
          list-mode: lax
          files: ["${base-path}/internal/builtin/**", "!$test", "!**/sqltest/**"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson, *mcp,
            &builtin github.com/patchbay-mcp/patchbay/internal/builtin,
          ]
        toolset:
          list-mode: lax
          files: ["${base-path}/internal/{toolset,history}/**", "!$test"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson, *config, *mcp, *policy, *process, *telemetry,
            *hub, *llm-core,
            &agent github.com/patchbay-mcp/patchbay/agent,
            &toolset github.com/patchbay-mcp/patchbay/internal/toolset,
          ]
        host:
          list-mode: lax
          files: ["${base-path}/*.go", "!$test"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson, *config, *mcp, *policy, *process, *telemetry,
            *hub, *agent, *llm-core, *toolset,
            &history github.com/patchbay-mcp/patchbay/internal/history,
          ]
        services:
          list-mode: lax
          files: ["${base-path}/internal/{app,doctor,registry,scaffold,testrunner}/**", "!$test"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson, *config, *mcp, *policy, *process, *telemetry,
            *hub, *agent, *llm, *builtin, *history, *model, *toolset,
            &host github.com/patchbay-mcp/patchbay$,
            &doctor github.com/patchbay-mcp/patchbay/internal/doctor,
            &testrunner github.com/patchbay-mcp/patchbay/internal/testrunner,
          ]
        front-ends:
          list-mode: lax
          files: ["${base-path}/internal/{terminal,inspector,gateway}/**", "!$test"]
          deny: *module
          allow: [
            *appdir, *arguments, *ascii, *atomicfile, *csvtable, *httpserver, *logparse, *mdparse, *plainhttp, *ratelimit, *rawjson,
            *redact, *text, *timing, *tooldiff, *toolname, *version, *wirelog, *yamljson, *config, *mcp, *policy, *process, *telemetry,
            *host, *hub, *agent, *llm-core, *doctor, *history, *testrunner, *toolset,
            &app github.com/patchbay-mcp/patchbay/internal/app,
            &gateway github.com/patchbay-mcp/patchbay/internal/gateway,
            &inspector github.com/patchbay-mcp/patchbay/internal/inspector,
            &terminal github.com/patchbay-mcp/patchbay/internal/terminal,
          ]
        production:
          files: ["!$test", "!**/internal/testutil/**", "!**/test/**"]
          deny:
            - { pkg: github.com/patchbay-mcp/patchbay/internal/testutil, desc: test code is not shipped }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
