-- Adds own_entry for a process that is about to recover entry, and removes entry if it
-- has expired. One that has not stays, because its writer may still take a step and
-- then crash. If the two are the same shared entry, this only renews it.
--@keys journal_key
--@args entry own_entry lease_millis
--@returns 1; "missing" if the shared entry has been removed
--@include find_expired_entry
local renewed_at = redis.call('ZSCORE', journal_key, entry)
if own_entry == entry and not renewed_at then return 'missing' end

local now = get_server_millis()
redis.call('ZADD', journal_key, now, own_entry)
if own_entry ~= entry and renewed_at and math.abs(now - tonumber(renewed_at)) >= tonumber(lease_millis) then
	redis.call('ZREM', journal_key, entry)
end
return 1
