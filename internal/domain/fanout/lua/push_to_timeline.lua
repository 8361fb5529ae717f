-- Does the same as add_to_timeline, and reads the author's mode.
--@keys timeline_key outbox_key
--@args message_id time outbox_size
--@returns 1 if the author is in pull mode, else 0
--@include add_timeline_entry
add_timeline_entry(timeline_key, outbox_key, message_id, time, outbox_size)
return redis.call('GETRANGE', outbox_key, '0', '0') == '1' and 1 or 0
