// Import copies a JSON export of another microblog into weibo. It prints each row
// that was rejected or changed, and is safe to run again.
//
//	go run ./examples/import -redis redis://localhost:6379 export.json
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/weibo/weibo"
)

func main() {
	log.SetFlags(0)
	url := flag.String("redis", "", "`URL` of the destination server or cluster")
	flag.Parse()
	if *url == "" || flag.NArg() != 1 {
		log.Fatal("usage: import -redis URL EXPORT_FILE")
	}
	if err := importFile(context.Background(), *url, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func importFile(ctx context.Context, url, path string) (err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var source export
	if err := json.Unmarshal(data, &source); err != nil {
		return fmt.Errorf("parse %s: %w", path, err)
	}
	client, err := weibo.Open(ctx, url)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	return newImporter(client, os.Stdout).importAll(ctx, source)
}
