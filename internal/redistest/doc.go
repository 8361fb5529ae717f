// Package redistest starts Redis deployments for tests and benchmarks, and injects
// faults between them and a client.
//
// Invariants:
//
//   - Every server listens on a free loopback port, and is killed when its test or
//     test binary ends. No command is sent to a server that this package did not start.
//   - One test at a time uses a deployment, and each [DB] has its own key prefix on it.
//   - No result depends on the speed of the machine: see [WaitUntil] and [DB.RunOnFakeClock].
//   - Without a server program, tests that need one are skipped, unless CI or
//     WEIBO_TEST_SERVER is set. Tests on miniredis always run.
package redistest
