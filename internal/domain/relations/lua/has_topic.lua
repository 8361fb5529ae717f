-- Tests whether a message exists and is in a topic.
--@keys message_key
--@args topic_id
--@returns 1 or 0
local topic_ids = redis.call('HGET', message_key, 'topics') or ''
return string.find(topic_ids, ' ' .. topic_id .. ' ', 1, true) and 1 or 0
