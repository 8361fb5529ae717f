-- Prevents a slow attempt from inserting a record under its reserved ID, unless it has.
--@keys record_key marker_key
--@args canceled_marker ttl_seconds
--@returns 1; "exists" if the ID has a record or a marker
if redis.call('EXISTS', record_key, marker_key) > 0 then return 'exists' end
redis.call('SET', marker_key, canceled_marker, 'EX', ttl_seconds)
return 1
