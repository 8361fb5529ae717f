-- Defines the functions that copy a timeline's newest entries to its outbox, in the format
-- of codec.Outbox.

-- Returns up to outbox_size entries as {id, time, id, time, ...}, newest first.
local function read_newest(timeline_key, outbox_size)
	return redis.call('ZREVRANGE', timeline_key, '0', outbox_size - 1, 'WITHSCORES')
end

-- Stores entries, adds version_increment to the version, and sets pull mode if enable_pull_mode
-- is true. An empty outbox is deleted, unless it is in pull mode. Returns true if it changed.
local function write_outbox(outbox_key, entries, version_increment, enable_pull_mode)
	local old_outbox = redis.call('GET', outbox_key)
	local mode, version = string.match(old_outbox or '', '^([01]) (%d+)')
	mode = enable_pull_mode and '1' or mode or '0'
	if #entries == 0 and mode == '0' then return redis.call('DEL', outbox_key) == 1 end

	for i = 2, #entries, 2 do
		if entries[i] == entries[i - 1] then entries[i] = '' end
	end
	local new_outbox = mode .. ' ' .. ((version or 0) + version_increment) .. ' ' .. table.concat(entries, ' ')
	if new_outbox == old_outbox then return false end
	redis.call('SET', outbox_key, new_outbox)
	return true
end
