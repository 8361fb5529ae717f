version: "2"
run:
  relative-path-mode: gitroot
linters:
  default: standard
  enable: [depguard, errorlint, gochecknoinits, gocognit, misspell, revive, testifylint, unconvert, unparam, wastedassign]
  settings:
    # A package may import only those of the rules above its own. docs/architecture.md has the diagram.
    depguard:
      rules:
        errs:
          files: ['**/internal/errs/*.go', '!$test']
          list-mode: lax
          deny: &library [{pkg: github.com/weibo/weibo, desc: it is not in a lower layer}]
        keys-validate:
          files: ['**/internal/keys/*.go', '**/internal/validate/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [&errs github.com/weibo/weibo/internal/errs]
        password:
          files: ['**/internal/password/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, &keys github.com/weibo/weibo/internal/keys, &validate github.com/weibo/weibo/internal/validate]
        command:
          files: ['**/internal/rdb/command/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, &password github.com/weibo/weibo/internal/password]
        pipeline:
          files: ['**/internal/rdb/pipeline/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, &command github.com/weibo/weibo/internal/rdb/command]
        dial:
          files: ['**/internal/rdb/dial/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *command, &pipeline github.com/weibo/weibo/internal/rdb/pipeline]
        topology:
          files: ['**/internal/rdb/topology/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *command, *pipeline, &dial github.com/weibo/weibo/internal/rdb/dial]
        rdb:
          files: ['**/internal/rdb/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *command, *pipeline, *dial, &topology github.com/weibo/weibo/internal/rdb/topology]
        codec:
          files: ['**/internal/storage/codec/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, &rdb github.com/weibo/weibo/internal/rdb]
        idgen:
          files: ['**/internal/storage/idgen/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, &codec github.com/weibo/weibo/internal/storage/codec]
        eventlog:
          files: ['**/internal/storage/eventlog/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *codec, &idgen github.com/weibo/weibo/internal/storage/idgen]
        journal:
          files: ['**/internal/storage/journal/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *codec, *idgen, &eventlog github.com/weibo/weibo/internal/storage/eventlog]
        access-index-record:
          files: ['**/internal/storage/access/*.go', '**/internal/storage/index/*.go', '**/internal/storage/record/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *codec, *idgen, *eventlog, &journal github.com/weibo/weibo/internal/storage/journal]
        idempotency:
          files: ['**/internal/storage/idempotency/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *codec, *idgen, *eventlog, *journal, &access github.com/weibo/weibo/internal/storage/access, &index github.com/weibo/weibo/internal/storage/index, &record github.com/weibo/weibo/internal/storage/record]
        fanout:
          files: ['**/internal/domain/fanout/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, &storage github.com/weibo/weibo/internal/storage]
        graph-relations-user-merge:
          files: ['**/internal/domain/graph/*.go', '**/internal/domain/relations/*.go', '**/internal/domain/user/*.go', '**/internal/domain/merge/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *storage, &fanout github.com/weibo/weibo/internal/domain/fanout]
        content-home:
          files: ['**/internal/domain/content/*.go', '**/internal/domain/home/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *storage, *fanout, &graph github.com/weibo/weibo/internal/domain/graph, &relations github.com/weibo/weibo/internal/domain/relations, &user github.com/weibo/weibo/internal/domain/user, &merge github.com/weibo/weibo/internal/domain/merge]
        query:
          files: ['**/internal/domain/query/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *storage, *fanout, *graph, *relations, *user, *merge, &content github.com/weibo/weibo/internal/domain/content, &home github.com/weibo/weibo/internal/domain/home]
        erase:
          files: ['**/internal/maintenance/erase/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *storage, &domain github.com/weibo/weibo/internal/domain]
        rebuild:
          files: ['**/internal/maintenance/rebuild/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *storage, *domain, &erase github.com/weibo/weibo/internal/maintenance/erase]
        engine:
          files: ['**/internal/engine/*.go', '!$test']
          list-mode: lax
          deny: *library
          allow: [*errs, *keys, *validate, *password, *rdb, *storage, *domain, &maintenance github.com/weibo/weibo/internal/maintenance]
        public:
          files: ['**/feed/*.go', '**/account/*.go', '**/events/*.go', '!$test']
          list-mode: lax
          deny: [{pkg: github.com/weibo/weibo/internal/rdb, desc: these packages build no Redis command}]
    errcheck:
      # The examples close these as a program would, with a bare defer.
      exclude-functions:
        - (*github.com/weibo/weibo.Client).Close
        - (*github.com/gomodule/redigo/redis.Pool).Close
    gocognit:
      min-complexity: 30
    testifylint:
      # A test may go on after a failed error assertion, to report its other cases.
      disable: [require-error]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
