-- wrk -s load.lua URL -- MODE FOLDER KEY. FOLDER has users.txt and pois.txt, with one id a line.
local mode, users, pois, headers, sent

local function lines(path)
  local all = {}
  for line in io.lines(path) do all[#all + 1] = line end
  return all
end

function init(args)
  mode, users, pois = args[1], lines(args[2] .. "/users.txt"), lines(args[2] .. "/pois.txt")
  headers = { Authorization = "Bearer " .. args[3], ["Content-Type"] = "application/json" }
  sent = os.time() % 1000 * 1000000
  math.randomseed(sent)
end

function request()
  sent = sent + 1
  local user = users[math.random(#users)]
  if mode == "empty" then return wrk.format("GET", "/ping", headers) end
  if mode == "write" or (mode == "mixed" and sent % 10 == 0) then
    local body = '{"user_id":"' .. user .. '","poi_id":"' .. pois[math.random(#pois)] .. '"}'
    return wrk.format("POST", "/checkins", headers, body)
  end
  -- A filter that no earlier request had misses every cache of answers.
  local filter = mode == "uncached" and "&exclude=none" .. sent or ""
  return wrk.format("GET", "/users/" .. user .. "/recommendations?k=10" .. filter, headers)
end

function done(summary, latency)
  local e = summary.errors
  print(string.format("RESULT %f %f %d", summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, e.connect + e.read + e.write + e.status + e.timeout))
end
