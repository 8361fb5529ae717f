-- Stops the removal of a member that a set does not have.
--@keys set_key
--@args member
--@returns 1; "unchanged" if absent
return redis.call('SISMEMBER', set_key, member) == 1 and 1 or 'unchanged'
