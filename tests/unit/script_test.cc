#include <string>

#include "base/memory.h"
#include "engine/engine.h"
#include "support/stored_server.h"

namespace keybell {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class Scripts : public ServerFixture {
 protected:
  std::string Eval(const std::string& script) { return caller_.RunWords({"EVAL", script, "0"}); }
  std::string Load(const std::string& script) {
    return caller_.RunWords({"SCRIPT", "LOAD", script});
  }

  Session caller_ = Connect();
};

TEST_F(Scripts, LeaveNothingForTheNextToFind) {
  Eval("cjson.encode_number_precision(2) collectgarbage('stop') redis.setresp(3) KEYS.left = 1");
  EXPECT_EQ(Eval("return {cjson.encode(1.234), redis.call('get', 'k') == false, KEYS.left}"),
            "[1.234 1]");

  const std::string second = Eval("math.randomseed(1) math.random() return math.random(2^30)");
  Eval("math.randomseed(1) math.random()");
  EXPECT_NE(Eval("return math.random(2^30)"), second);
  EXPECT_NE(Eval("return math.random(2^30)"), Eval("return math.random(2^30)"));
}

TEST_F(Scripts, CannotReachTheTablesBehindTheStandIns) {
  const std::string script = R"(
      local seen = {}
      local function visit(t)
        if type(t) ~= 'table' or seen[t] or t == KEYS or t == ARGV then return end
        seen[t] = true
        assert(not pcall(rawset, t, 1, 1) and not pcall(table.insert, t, 1))
        assert(not pcall(setmetatable, t, nil))
        visit(getmetatable(t))
        visit(select(2, pairs(t)))
        for name, value in pairs(t) do
          assert(not pcall(function() t[name] = value end))
          visit(value)
          visit(rawget(t, name))
        end
      end
      visit(_G)
      visit(getmetatable(''))
      return seen[cjson] and seen[string])";
  EXPECT_EQ(Eval(script), "1");
}

TEST_F(Scripts, AreStoppedAtTheMemoryLimit) {
  Configure("lua-memory-limit", "4mb");
  Run("SETRANGE big 1000000 x");
  for (const char* script : {
           "local t = {} while true do t[#t + 1] = 1 end",
           "local t = {} for i = 1, 1/0 do t[i + 0.5] = {} end",
           "local t = {} while true do pcall(function() t[#t + 1] = ('x'):rep(1e5) .. #t end) end",
           "local s = 'x' while true do s = s .. s .. s .. s .. s .. s .. s .. s .. s end",
           "return #('x'):rep(2^30)",
           "return #('x'):rep(1e4):gsub('.', ('y'):rep(1e4))",
           "local s, t = ('x'):rep(1e6), {} for i = 1, 99 do t[i] = s end return #table.concat(t)",
           "local s = ('x'):rep(1e6) return {s, s, s, s, s, s}",
           "local t = {('x'):rep(999)} for i = 1, 99 do t = {t, t} end return t",
           "return #redis.call('mget', 'big', 'big', 'big', 'big', 'big', 'big')",
           "load(function() return (' '):rep(1e5) end)",
       }) {
    EXPECT_THAT(Eval(script), StartsWith("-ERR not enough memory")) << script;
    EXPECT_EQ(Eval("return #redis.call('get', 'big')"), "1000001") << script;
  }
}

TEST_F(Scripts, SurviveARefusedAllocationAtAnyDepth) {
  Configure("lua-memory-limit", "4mb");
  for (int depth = 0; depth < 12; ++depth) {
    const std::string script = fmt::format(
        "local s = ('x'):rep(2e6) local function f(n) if n > 0 then return 1 + f(n - 1) end "
        "return #(s .. s .. s .. s .. s .. s .. s .. s .. s .. s) end local r = {{pcall(f, {})}} "
        "return f({})",
        depth, depth);
    EXPECT_THAT(Eval(script), StartsWith("-ERR not enough memory"));
  }
}

TEST_F(Scripts, CannotCatchARefusedAllocation) {
  Configure("lua-memory-limit", "4mb");
  for (const std::string attempt : {"pcall(join, s)", "xpcall(function() join(s) end, type)",
                                    "coroutine.resume(coroutine.create(join), s)"}) {
    EXPECT_THAT(Eval("local s = ('x'):rep(1e6) "
                     "local join = loadstring('local s = ... return s' .. (' .. s'):rep(30)) " +
                     attempt + " redis.call('set', 'k', 1)"),
                StartsWith("-ERR not enough memory"))
        << attempt;
    EXPECT_EQ(Run("DBSIZE"), "0");
  }
}

TEST_F(Scripts, ThatFillALibraryLeaveTheOthersWorking) {
  const auto load = [&](const std::string& name, const std::string& body) {
    return caller_.RunWords({"FUNCTION", "LOAD", "#!lua name=" + name + "\n" + body});
  };
  Configure("lua-memory-limit", "4mb");
  load("a", R"(local kept = {}
      redis.register_function('grow', function(_, args)
        for i = 1, args[1] do kept[#kept + 1] = ('x'):rep(1e4) .. #kept end
        return #kept
      end))");
  load("b", "redis.register_function('other', function() return #('y'):rep(2e5) end)");
  EXPECT_THAT(Run("FCALL grow 0 1000"), StartsWith("-ERR not enough memory"));
  EXPECT_EQ(Run("FCALL other 0"), "200000");

  EXPECT_EQ(Run("FCALL grow 0 300"), "300");
  EXPECT_EQ(
      load("c", "local s = ('z'):rep(1e6) redis.register_function('c', function() return #s end)"),
      "c");
  EXPECT_EQ(Run("FCALL c 0"), "1000000");
  EXPECT_EQ(Run("FCALL grow 0 1"), "1");

  // A function that only wants too much for a moment costs no library its variables.
  load("d", "redis.register_function('much', function() return ('x'):rep(1e8) end)");
  EXPECT_THAT(Run("FCALL much 0"), StartsWith("-ERR not enough memory"));
  EXPECT_EQ(Run("FCALL grow 0 1"), "2");
}

TEST_F(Scripts, MayMakeMoreGarbageThanTheLimit) {
  Configure("lua-memory-limit", "4mb");
  EXPECT_EQ(Eval("local kept = ('k'):rep(1e6) for i = 1, 99 do local s = ('x'):rep(3e5) .. i end"),
            "nil");
}

TEST_F(Scripts, GiveBackTheMemoryThatTheyTook) {
  Eval("return #('x'):rep(3e7)");
  EXPECT_LT(std::stoul(InfoField("used_memory_lua")), 4 * kMiB);
}

TEST_F(Scripts, CannotOverflowTheStack) {
  for (const char* script : {
           "local function f() return 1 + f() end f()",
           "local function f() string.gsub('a', 'a', f) end f()",
           "local function f() coroutine.wrap(f)() end f()",
           "local function f() table.sort({1, 2}, f) end f()",
           "local function f() assert(pcall(f)) end f()",
           "local function f() assert(xpcall(f, tostring)) end f()",
           "local t = {table.sort} t[2] = t table.sort(t, table.sort)",
           ("local m = {} m.__tostring = function(t) return ('%s'):format(t) .. '' end "
            "tostring(setmetatable({}, m))"),
           "tostring(setmetatable({}, {__tostring = tostring}))",
           "local f = type for i = 1, 1e5 do f = coroutine.wrap(f) end f()",
           "string.find(('a'):rep(1e5), ('a?'):rep(1e5))",
           "local t = {} t[1] = t return t",
           "local t = {} t.map = {t} return t",
       }) {
    EXPECT_THAT(Eval(script), StartsWith("-ERR ")) << script;
    EXPECT_EQ(Eval("return 1"), "1");
  }
}

TEST_F(Scripts, ThatOnlyEvalBroughtLeaveTheCacheFirst) {
  const std::string loaded = Load("return 'loaded'");
  const std::string used = Eval("return redis.sha1hex('return 0')");
  for (int i = 0; i < 600; ++i) {
    Eval("return 0");
    Eval(fmt::format("return {}", i));
  }
  EXPECT_EQ(InfoField("number_of_cached_scripts"), "501");
  EXPECT_EQ(InfoField("evicted_scripts"), "101");
  EXPECT_EQ(Run("SCRIPT EXISTS " + loaded + " " + used), "[1 1]");

  Configure("lua-memory-limit", "4mb");
  std::string last;
  for (int i = 0; i < 9; ++i) last = Load(fmt::format("return {}{:100000}", i, ""));
  EXPECT_EQ(InfoField("number_of_cached_scripts"), "2");
  EXPECT_EQ(Run("EVALSHA " + last + " 0"), "8");
}

TEST_F(Scripts, SeeNoKeyEvicted) {
  Configure("maxmemory-policy", "allkeys-random");
  Run("SET k v");
  Configure("maxmemory", std::to_string(DataMemory() + kMiB));
  const std::string script =
      "for i = 1, 30 do redis.call('set', i, ('x'):rep(1e5)) end return redis.call('dbsize')";
  EXPECT_EQ(Eval(script), "31");
  RunJobs();
  EXPECT_LT(engine().keyspace().size(), 12U);
}

TEST_F(Scripts, MayBeTenThousandToALibrary) {
  const auto load = [&](const std::string& last) {
    return caller_.RunWords({"FUNCTION", "LOAD", "REPLACE",
                             "#!lua name=a\nlocal function add(i) "
                             "redis.register_function('f' .. i, function() return i end) end "
                             "for i = 1, 10000 do add(i) end " +
                                 last});
  };
  EXPECT_EQ(load(""), "a");
  EXPECT_THAT(load("add(0)"), HasSubstr("at most 10000 functions"));
  EXPECT_THAT(load("add(1)"), HasSubstr("already exists in the library"));
  EXPECT_EQ(Run("FCALL f10000 0"), "10000");
}

TEST_F(Scripts, OutliveNeitherTheirLibraryNorAFailedReplacement) {
  const auto load = [&](const std::string& body) {
    return caller_.RunWords({"FUNCTION", "LOAD", "REPLACE", "#!lua name=a\n" + body});
  };
  Configure("lua-memory-limit", "4mb");
  for (int i = 0; i < 9; ++i) {
    ASSERT_EQ(load("local s = ('x'):rep(7e5) .. " + std::to_string(i) +
                   " redis.register_function('f', function() return #s end)"),
              "a");
    EXPECT_THAT(load("redis.register_function('g', function() end) local t while 1 do t = {t} end"),
                HasSubstr("not enough memory"));
  }
  EXPECT_EQ(Run("FCALL f 0"), "700001");
  EXPECT_EQ(Run("FCALL g 0"), "-ERR Function not found");
}

class BusyScripts : public testing::Test {
 protected:
  BusyScripts() {
    EXPECT_EQ(server_.Start(), "");
    server_.set_tick(kMicrosPerSecond);
  }

  // Runs a script, and each time that it lets others in, another client's command.
  std::string EvalBeside(const std::string& script, const std::string& command) {
    server_.engine().OnBusy([&](Client& /*running*/, bool /*all_logged*/) {
      answer_ = other_.Run(command);
      return false;
    });
    return caller_.RunWords({"EVAL", script, "0"});
  }

  FakeClock clock_;
  LogCapture log_;
  SimulatedDisk disk_{clock_};
  StoredServer server_{clock_, disk_, {{"save", ""}}};
  Session caller_ = server_.Connect();
  Session other_ = server_.Connect();
  std::string answer_;
};

TEST_F(BusyScripts, CanBeKilledWhateverTheyDo) {
  for (const std::string script : {
           "while true do end",
           "while true do pcall(spin) end",
           "return pcall(spin)",
           "while true do xpcall(spin, spin) end",
           "xpcall(error, spin)",
           "while true do coroutine.resume(coroutine.create(spin)) end",
           "coroutine.resume(coroutine.create(spin)) redis.call('set', 'k', 1)",
           "local function f() return f() end f()",
           "string.find(('a'):rep(999), ('.-'):rep(9) .. 'b')",
           "string.gsub(('a'):rep(1e6), 'a*b', '')",
           "table.sort({1, 2}, spin)",
           "loadstring('while true do end')()",
           "while true do redis.pcall('keys', '*') end",
           "local t = {} for i = 1, 99 do t = {t, t} end return t",
           "local t = {} for i = 1, 50 do t[i] = t end return cmsgpack.pack(t)",
           "local t = {} for i = 1, 99 do t = {t, t} end return cjson.encode(t)",
           "cjson.decode('[' .. ('1,'):rep(1e5) .. '1]')",
           "cmsgpack.unpack('\\220\\255\\255' .. ('1'):rep(65535))",
           "struct.pack(('x'):rep(1e5))",
           "struct.unpack(('x'):rep(1e5), ('x'):rep(1e5))",
           "table.insert({}, -2147483647, 1)",
           "table.insert({}, 2^31, 1)",
           "table.sort({('x'):rep(7000):byte(1, 7000)}, getmetatable)",
           "local s = ('x'):rep(1e6) table.sort({s, s, s, s, s, s, s, s, s})",
       }) {
    EXPECT_THAT(EvalBeside("local function spin() while true do end end " + script, "SCRIPT KILL"),
                StartsWith("-ERR Script killed by user"))
        << script;
    EXPECT_EQ(answer_, "OK");
    EXPECT_EQ(caller_.Run("DBSIZE"), "0");
  }
}

TEST_F(BusyScripts, KeepTheirClockAndTheirUnit) {
  server_.engine().OnBusy([&](Client& /*running*/, bool all_logged) {
    clock_.wall += kMicrosPerSecond;
    EXPECT_FALSE(all_logged);
    answer_ = other_.Run("GET k");
    return false;
  });
  const std::string script =
      "redis.call('set', 'k', 1, 'px', 5) for i = 1, 1e5 do end return redis.call('incr', 'k')";
  EXPECT_EQ(caller_.RunWords({"EVAL", script, "0"}), "2");
  EXPECT_THAT(answer_, StartsWith("-BUSY"));
  const std::string logged(server_.engine().journal().pending());
  EXPECT_THAT(logged, StartsWith("*1\r\n$5\r\nMULTI"));
  EXPECT_THAT(logged, EndsWith("incr\r\n$1\r\nk\r\n*1\r\n$4\r\nEXEC\r\n"));
}

TEST_F(BusyScripts, AreNeverBusyWithAThresholdOfZero) {
  caller_.Run("CONFIG SET lua-time-limit 0");
  EXPECT_EQ(EvalBeside("for i = 1, 1e5 do end return 1", "SCRIPT KILL"), "1");
  EXPECT_EQ(answer_, "");
}

}  // namespace
}  // namespace keybell
