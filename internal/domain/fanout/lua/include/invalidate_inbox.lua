-- Defines invalidate_inbox, which appends an invalidation event to an inbox that exists, and
-- deletes the inbox if that makes it longer than max_length.
local function invalidate_inbox(inbox_key, event, max_length)
	if redis.call('RPUSHX', inbox_key, event) > tonumber(max_length) then redis.call('DEL', inbox_key) end
end
