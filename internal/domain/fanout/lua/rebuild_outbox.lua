-- Makes an outbox match its timeline, and sets pull mode if enable_pull_mode is "1".
--@keys timeline_key outbox_key
--@args outbox_size enable_pull_mode
--@returns 1 if the outbox changed, else 0
--@include write_outbox
return write_outbox(outbox_key, read_newest(timeline_key, outbox_size), 0, enable_pull_mode == '1') and 1 or 0
