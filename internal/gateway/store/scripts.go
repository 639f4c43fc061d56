package store

// The Lua scripts that make the multi-step operations of Valkey atomic. They use the server's clock, so the clocks of
// the replicas do not have to agree.

// ARGV: the TTL in milliseconds.
const loadRecordScript = `
redis.call('PEXPIRE', KEYS[1], ARGV[1])
return redis.call('HGETALL', KEYS[1])`

// ARGV: the TTL in milliseconds, followed by alternating fields and values.
const saveRecordScript = `
for i = 2, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', KEYS[1], ARGV[i])
  else
    redis.call('HSET', KEYS[1], ARGV[i], ARGV[i + 1])
  end
end
return redis.call('PEXPIRE', KEYS[1], ARGV[1])`

// KEYS: one list of call times for each limit, newest first. ARGV: the window in milliseconds, and then the limits.
// The result is the 1-based index of the exceeded limit and the wait in milliseconds, or two zeros.
const admitScript = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local exceeded, wait = 0, 0
for i, key in ipairs(KEYS) do
  local oldest = redis.call('LINDEX', key, ARGV[i + 1] - 1)
  if oldest and oldest + ARGV[1] - now > wait then
    exceeded, wait = i, oldest + ARGV[1] - now
  end
end
if exceeded == 0 then
  for i, key in ipairs(KEYS) do
    redis.call('LPUSH', key, string.format('%d', now))
    redis.call('LTRIM', key, 0, ARGV[i + 1] - 1)
    redis.call('PEXPIRE', key, ARGV[1])
  end
end
return {exceeded, wait}`

// In the blob scripts, KEYS[1] is a hash of a group's blobs, and KEYS[2] lists their keys, most recently used first.
// ARGV[1] is the group's TTL in milliseconds, and ARGV[2] is a key or a prefix.
const touchBlobFunction = `
local function touch()
  redis.call('LREM', KEYS[2], 0, ARGV[2])
  redis.call('LPUSH', KEYS[2], ARGV[2])
  redis.call('PEXPIRE', KEYS[1], ARGV[1])
  redis.call('PEXPIRE', KEYS[2], ARGV[1])
end`

// ARGV[3] is the value, and ARGV[4] and ARGV[5] are the quota's bytes and count.
const putBlobScript = touchBlobFunction + `
redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
touch()
local bytes = 0
for i, key in ipairs(redis.call('LRANGE', KEYS[2], 0, -1)) do
  bytes = bytes + redis.call('HSTRLEN', KEYS[1], key)
  if i > 1 and (bytes > tonumber(ARGV[4]) or i > tonumber(ARGV[5])) then
    redis.call('HDEL', KEYS[1], key)
    redis.call('RPOP', KEYS[2])
  end
end
return 0`

const getBlobScript = touchBlobFunction + `
local value = redis.call('HGET', KEYS[1], ARGV[2])
if not value then
  return {}
end
touch()
return {value}`

const deleteBlobsScript = `
for _, key in ipairs(redis.call('LRANGE', KEYS[2], 0, -1)) do
  if string.sub(key, 1, #ARGV[2]) == ARGV[2] then
    redis.call('HDEL', KEYS[1], key)
    redis.call('LREM', KEYS[2], 0, key)
  end
end
return 0`
