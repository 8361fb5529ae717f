-- Adds entry to a journal, or renews it.
--@keys journal_key
--@args entry lease_millis
--@returns 1 if the journal has an expired entry, else 0
--@include find_expired_entry
local expired = find_expired_entry(journal_key, lease_millis)
redis.call('ZADD', journal_key, get_server_millis(), entry)
return expired[1] and 1 or 0
