-- Runs one of sysbench's own scripts, and changes sides before each of its events, as
-- switching.sh does for pgbench.  That file sets the environment:
--
--   SCRIPT   the script's name
--   SIDES    a line for each side: its name, a space, and the statement that switches to it
--   CORE     the core for the backend
--   NAME     the name of the series
--   TIMES    the file that gets a row of the table "transactions" for each event

local ffi = require("ffi")
require(os.getenv("SCRIPT"))

ffi.cdef [[
typedef struct { long seconds, nanoseconds; } bench_time;
int clock_gettime(int clock, bench_time *time);
]]
local CLOCK_REALTIME = 0
local clock = ffi.new("bench_time")

---@return number seconds
local function now()
   ffi.C.clock_gettime(CLOCK_REALTIME, clock)
   return tonumber(clock.seconds) + tonumber(clock.nanoseconds) / 1e9
end

---@type { name: string, switch: string }[]
local sides = {}
for name, switch in os.getenv("SIDES"):gmatch("(%S+) ([^\n]+)") do
   table.insert(sides, { name = name, switch = switch })
end

---@type fun(), fun(), fun()
local script_init, script_event, script_done = thread_init, event, thread_done
---@type file*
local times

function thread_init()
   script_init()
   local backend = con:query_row("SELECT pg_backend_pid()")
   assert(os.execute(("taskset --cpu-list --pid %d %d"):format(os.getenv("CORE"), backend)) == 0)
   times = assert(io.open(os.getenv("TIMES"), "w"))
end

function event()
   local side = sides[math.random(#sides)]
   con:query(side.switch)
   local began = now()
   script_event()
   local ended = now()
   times:write(("%s,%s,0,%.6f,%.0f\n"):format(os.getenv("NAME"), side.name, ended, (ended - began) * 1e6))
end

function thread_done()
   times:close()
   script_done()
end
