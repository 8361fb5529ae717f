// Package command defines Redis commands, their replies and Lua scripts as
// values. It performs no network I/O.
//
// Invariants:
//   - A [Command] is immutable. Its argument slice must not be modified after
//     construction, because a canceled call may still be in a pipeline.
//   - All keys of a command share one hash slot, except in [NewMGet].
//   - A script receives every key through KEYS, and no caller's input is ever
//     part of its source.
//
// # Lua files
//
// A package embeds its scripts as lua/NAME.lua, and shared functions as
// lua/include/NAME.lua. A script starts with a header:
//
//	-- Adds user_id to a message's likes.
//	--@keys order_key set_key
//	--@args user_id
//	--@returns 1 if added; "unchanged" if already liked
//	--@include add_to_order
//
// The description, @keys and @returns are required. The loader binds the
// declared names to KEYS and ARGV, prepends the includes and strips comments.
//
// An include has a description and may have @include. It defines only local
// functions, whose names are unique in the module because [Join] puts the
// includes of several scripts in one scope. A function may keep a private
// upvalue in a do block, which lasts for one execution of the joined script.
//
// A script must not access a key after a command that may have deleted it. During
// a slot migration Redis treats a missing key as migrated, and aborts the script.
package command
