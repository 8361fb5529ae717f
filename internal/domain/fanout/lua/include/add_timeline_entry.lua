-- Defines add_timeline_entry, which adds a message to a personal timeline or changes its time there,
-- and updates the outbox. It returns true if the timeline changed.
--@include write_outbox
local function add_timeline_entry(timeline_key, outbox_key, message_id, time, outbox_size)
	if redis.call('ZADD', timeline_key, 'CH', time, message_id) == 0 then return false end
	local entries = read_newest(timeline_key, outbox_size)
	write_outbox(outbox_key, entries, entries[1] == message_id and 1 or outbox_size, false)
	return true
end
