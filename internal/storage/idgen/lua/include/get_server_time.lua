-- Defines get_server_time(), which returns the server's time in microseconds as a
-- string. All steps of one joined script get the same value.
local get_server_time
do
	local cached_time
	get_server_time = function()
		if not cached_time then
			local time = redis.call('TIME')
			cached_time = time[1] .. string.sub('00000' .. time[2], -6)
		end
		return cached_time
	end
end
