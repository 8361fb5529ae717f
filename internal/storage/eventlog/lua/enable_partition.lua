-- Creates a partition with new_epoch unless it exists, and sets its retention.
--@keys stream_key state_key
--@args retention_millis new_epoch
--@returns 1
if redis.call('EXISTS', stream_key, state_key) < 2 then
	redis.call('HSET', state_key, 'epoch', new_epoch, 'trimmed', '0-0')
	redis.call('XDEL', stream_key, redis.call('XADD', stream_key, '*', 'e', ''))
end
redis.call('HSET', state_key, 'retention', retention_millis)
return 1
