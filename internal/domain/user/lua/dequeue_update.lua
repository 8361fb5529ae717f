-- Removes an account's queued update, if it is still expected_update.
--@keys updates_key
--@args user_id expected_update
--@returns 1 if removed, else 0
if redis.call('HGET', updates_key, user_id) ~= expected_update then return 0 end
return redis.call('HDEL', updates_key, user_id)
