-- Reads what shows whether a message is a plain repost. Only a repost's content is returned.
--@keys message_key
--@returns nil if the message is absent; {origin_id, content} for a repost without metadata; else {}
local origin_id = redis.call('HGET', message_key, 'origin')
if not origin_id then return false end
if origin_id == '0' or redis.call('HSTRLEN', message_key, 'metadata') > 0 then return {} end
return {origin_id, redis.call('HGET', message_key, 'content')}
