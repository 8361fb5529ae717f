#!/bin/sh
# Builds this checkout's benchmark worker against the library in LIBRARY_DIRECTORY,
# for the -other flag of compare and overload. It modifies neither checkout.
set -eu
if [ $# -ne 2 ]; then
	echo "usage: $0 LIBRARY_DIRECTORY OUTPUT_FILE" >&2
	exit 2
fi
library_directory=$(cd "$1" && pwd)
output_file=$(cd "$(dirname "$2")" && pwd)/$(basename "$2")
module_directory=$(mktemp -d)
trap 'rm -r "$module_directory"' EXIT

cd "$(dirname "$0")"
cp go.mod go.sum "$module_directory"
go mod edit -replace "github.com/weibo/weibo=$library_directory" "$module_directory/go.mod"
go build -mod=mod -modfile "$module_directory/go.mod" -o "$output_file" ./worker
