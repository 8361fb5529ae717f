-- Adds a message to a personal timeline, or changes its time there, and updates the outbox.
--@keys timeline_key outbox_key
--@args message_id time outbox_size
--@returns 1 if the timeline changed, else 0
--@include add_timeline_entry
return add_timeline_entry(timeline_key, outbox_key, message_id, time, outbox_size) and 1 or 0
