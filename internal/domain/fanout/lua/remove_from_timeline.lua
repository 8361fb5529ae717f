-- Removes a message from a personal timeline, and updates the outbox.
--@keys timeline_key outbox_key
--@args message_id outbox_size
--@returns 1 if removed, else 0
--@include write_outbox
-- While a slot migrates, a script fails if it reads a key that it has just emptied.
local is_last_entry = redis.call('ZCARD', timeline_key) == 1
if redis.call('ZREM', timeline_key, message_id) == 0 then return 0 end
write_outbox(outbox_key, is_last_entry and {} or read_newest(timeline_key, outbox_size), 0, false)
return 1
