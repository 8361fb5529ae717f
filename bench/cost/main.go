// Cost measures, on real servers that it starts, the cost of pages, posts and deletes
// at large sizes, the writes that reads cause, imports, memory, the load on the keys
// that all shards share, and Rebuild.
//
//	go -C bench run ./cost [-only REGEXP] [-scale FACTOR] [EDGE_LIST]
//
// EDGE_LIST is the graph for the Rebuild cases, which otherwise generate one. It needs
// Redis 7 or later. Command counts include the commands that scripts run, and the
// slowest command is taken from SLOWLOG.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"regexp"

	"github.com/weibo/weibo/bench/internal/fixture"
)

var (
	ctx        = context.Background()
	scale      = flag.Float64("scale", 1, "multiply the sizes by this factor, for a quick check")
	caseFilter regexp.Regexp
)

func main() {
	log.SetFlags(0)
	flag.TextVar(&caseFilter, "only", regexp.MustCompile(""), "measure only the cases whose names match this `regexp`")
	flag.Parse()
	if *scale <= 0 {
		log.Fatalf("-scale must be positive, got %v", *scale)
	}
	if flag.NArg() > 1 {
		log.Fatalf("expected flags and then at most one edge list, got the arguments %q", flag.Args())
	}
	edgeListPath := flag.Arg(0)
	if edgeListPath != "" { // report an invalid file before the other suites take minutes
		if _, err := loadRebuildGraph(edgeListPath, os.Stderr); err != nil {
			log.Fatal(err)
		}
	}
	measureFans()
	measureLikers()
	measureInbox()
	measureWritesByReaders()
	measureImport()
	measureMemory()
	measureSharedKeys()
	measureRebuild(edgeListPath)
	if printedCaseCount == 0 {
		log.Fatalf("no case matches -only %q", &caseFilter)
	}
}

func scaleSize(size int) int { return fixture.ScaleSize(size, *scale) }
