-- Defines the functions that compare journal entries with the server's time.
--@include get_server_time

local function get_server_millis()
	return tonumber(string.sub(get_server_time(), 1, -4))
end

-- Returns {entry, score} for one expired entry, or an empty table. An entry that is
-- lease_millis in the future was written under a wrong clock, and is expired too.
local function find_expired_entry(journal_key, lease_millis)
	local now = get_server_millis()
	local found = redis.call('ZRANGEBYSCORE', journal_key, '-inf', now - lease_millis, 'WITHSCORES', 'LIMIT', '0', '1')
	if found[1] then return found end
	return redis.call('ZRANGEBYSCORE', journal_key, now + lease_millis, '+inf', 'WITHSCORES', 'LIMIT', '0', '1')
end
