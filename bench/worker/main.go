// Worker runs benchmark cases for the commands compare and overload, which start
// it when its path is their -other flag. To build it against another checkout of
// the library:
//
//	bench/build-worker.sh LIBRARY_DIRECTORY OUTPUT_FILE
package main

import (
	"log"

	"github.com/weibo/weibo/bench/internal/worker"
)

func main() {
	log.SetFlags(0)
	worker.ServeIfRequested()
	log.Fatal("usage: pass this program's path to compare or overload, as -other PATH")
}
