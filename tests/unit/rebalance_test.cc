#include <algorithm>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "app/node.h"
#include "base/random.h"
#include "cluster/moves/intake.h"
#include "cluster/moves/plan.h"
#include "cluster/moves/slot_copier.h"
#include "engine/admin/digest.h"
#include "engine/silence.h"
#include "support/server_fixture.h"

namespace keybell::cluster {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Names = std::vector<std::string>;

SlotMap Founded() { return {{"a", {.slots = SlotSet().set(), .home = HomeTagFor("a", 0)}}}; }

size_t CountRanges(const SlotMap& map) {
  size_t ranges = 0;
  for (const auto& [name, holding] : map) ranges += RangesOf(holding.slots).size();
  return ranges;
}

size_t CountHomes(const SlotMap& map) {
  size_t homes = 0;
  for (const auto& [name, holding] : map) {
    EXPECT_EQ(holding.home.empty(), holding.slots.none()) << name;
    Names tags = holding.sealed_homes;
    if (!holding.home.empty()) tags.push_back(holding.home);
    for (const std::string& tag : tags) EXPECT_TRUE(holding.slots[SlotOf(tag)]) << tag;
    homes += tags.size();
  }
  return homes;
}

// Follows the plan in batches of random sizes, and returns how many slots moved.
int Rebalance(SlotMap& map, const Names& shards, Random& random, int most_moves = INT32_MAX) {
  int moved = 0;
  for (auto next = NextTransfer(map, shards); next && most_moves-- > 0;
       next = NextTransfer(map, shards)) {
    next->slots = next->slots.Head(std::min<int>(next->slots.size(), 1 + random.Below(5000)));
    const SlotSet slots = next->slots.AsSet();
    const Holding source = map.at(next->source);
    EXPECT_EQ(slots & source.slots, slots);
    if (slots[SlotOf(source.home)]) {
      EXPECT_EQ(source.slots.count(), 1) << "a home goes last and alone";
    }
    for (const std::string& tag : source.sealed_homes) {
      EXPECT_FALSE(slots[SlotOf(tag)] && std::ranges::count(shards, next->source) > 0);
    }
    const int left = CountSlotsToMove(map, shards);
    const size_t homes = CountHomes(map) + (map[next->target].home.empty() ? 1 : 0);
    HandOver(map, *next, HomeAfter(map, *next));
    EXPECT_EQ(CountHomes(map), homes);
    EXPECT_EQ(CountSlotsToMove(map, shards), left - next->slots.size());
    moved += next->slots.size();
  }
  return moved;
}

// The shards that have most keep the slots that do not divide evenly.
int FewestMoves(SlotMap map, const Names& shards) {
  std::vector<int> counts;
  for (const std::string& shard : shards) counts.push_back(map[shard].slots.count());
  std::ranges::sort(counts, std::greater());
  const int size = std::ssize(counts);
  int moves = kSlotCount;
  for (int i = 0; i < size; ++i) {
    moves -= std::min(counts[i], kSlotCount / size + (i < kSlotCount % size ? 1 : 0));
  }
  return moves;
}

TEST(RebalancePlans, KeepRangesFew) {
  Random random(1);
  SlotMap map = Founded();
  EXPECT_EQ(Rebalance(map, {"a", "b", "c"}, random), 10922);
  EXPECT_EQ(CountRanges(map), 3);
  EXPECT_EQ(Rebalance(map, {"a", "b", "c", "d"}, random), 4096);
  EXPECT_LE(CountRanges(map), 5);
  EXPECT_EQ(Rebalance(map, {"a", "b", "c", "d"}, random), 0);
}

TEST(RebalancePlans, SpreadEvenlyWithTheFewestMovesFromAnyState) {
  for (uint64_t seed = 1; seed <= 3; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    SlotMap map = Founded();
    for (int round = 0; round < 8; ++round) {
      std::set<std::string> chosen;
      for (size_t n = 1 + random.Below(9); n > 0; --n) chosen.emplace(1, 'a' + random.Below(8));
      const Names shards(chosen.begin(), chosen.end());
      if (random.Below(4) == 0) {
        Rebalance(map, shards, random, 2);  // and stopped
        continue;
      }
      const int fewest = FewestMoves(map, shards);
      const size_t ranges = CountRanges(map);
      EXPECT_EQ(CountSlotsToMove(map, shards), fewest);
      EXPECT_EQ(Rebalance(map, shards, random), fewest);
      EXPECT_LE(CountRanges(map), ranges + 2 * map.size());
      EXPECT_TRUE(ParseSlotMap(FormatSlotMap(map)).ok());
      for (const auto& [name, holding] : map) {
        const size_t share = chosen.contains(name) ? kSlotCount / shards.size() : 0;
        EXPECT_LE(holding.slots.count() - share, share > 0 ? 1 : 0) << name;
      }
    }
  }
}

// The fixture's own server is the target.
class Moves : public ServerFixture {
 protected:
  Moves() {
    source_.engine().keyspace().DivideBySlot();
    engine().keyspace().DivideBySlot();
    engine().keyspace().SetDormant(SlotSet().set());
  }

  std::string OnSource(std::string_view line) { return writer_.Run(line); }
  // Each # in the item becomes a number.
  void Fill(std::string_view head, const std::string& item, int count) {
    std::string line(head);
    for (int i = 1; i <= count; ++i) {
      for (const char c : ' ' + item) line += c == '#' ? std::to_string(i) : std::string(1, c);
      if (i % 200 != 0 && i != count) continue;
      ASSERT_THAT(OnSource(std::exchange(line, head)), testing::Not(testing::StartsWith("-")));
    }
  }
  void FillLarge() {
    const std::string pad(40, 'x');
    OnSource("SETRANGE {t}string 200000 end");
    Fill("RPUSH {t}list", pad + "#", 2000);
    Fill("SADD {t}set", pad + "#", 2000);
    Fill("ZADD {t}zset", "#.1 " + pad + "#", 2000);
    OnSource("ZADD {t}zset -inf low +inf high 1e-320 tiny");
    Fill("HSET {t}hash", "f# " + pad, 2000);
    Fill("HPEXPIRE {t}hash 500 FIELDS 100", "f#", 100);
    OnSource("BF.RESERVE {t}bloom 0.0001 50000");
    Fill("BF.MADD {t}bloom", "#", 200);
    for (int i = 1; i <= 400; ++i) OnSource(fmt::format("XADD {{t}}stream {}-1 f {:x>300}", i, i));
    OnSource("XGROUP CREATE {t}stream g 0");
    OnSource("XREADGROUP GROUP g c COUNT 5 STREAMS {t}stream >");
    OnSource("XGROUP CREATECONSUMER {t}stream g idle");
    OnSource("XNACK {t}stream g FAIL IDS 1 4-1");
    OnSource("XDEL {t}stream 2-1 400-1");
    for (const std::string& key : large_keys_) {
      ASSERT_TRUE(NeedsPieces(*source_.engine().keyspace().db(0).Peek(key))) << key;
      OnSource("PEXPIRE " + key + " 1000");
    }
  }

  // In chunks that end anywhere. `meanwhile` runs between the steps.
  void CopyRound(const std::function<void()>& meanwhile = [] {}) {
    for (bool more = true; more;) {
      const uint64_t before = queue_.total();
      more = copier_.Continue(queue_);
      if (queue_.total() > before) meanwhile();
      while (!queue_.bytes().empty()) {
        const std::string_view chunk = queue_.bytes().substr(0, 1 + random_.Below(20000));
        ASSERT_EQ(intake_.Take(chunk).message(), "");
        queue_.Consume(chunk.size());
      }
    }
    copier_.StartRound();
  }

  static std::set<std::string> ContentOf(Engine& engine) {
    std::set<std::string> keys;
    engine.keyspace().db(0).store().table().ForEach([&](const Entry* entry) {
      keys.insert(fmt::format("{} {}", entry->key(), DigestOf(entry)));
    });
    return keys;
  }
  void ExpectEqual() { EXPECT_EQ(ContentOf(engine()), ContentOf(source_.engine())); }

  const Names large_keys_ = {"{t}string", "{t}list",  "{t}set",   "{t}zset",
                             "{t}hash",   "{t}bloom", "{t}stream"};
  const Slot slot_ = SlotOf("t");
  Random random_{1};
  Node source_{clock_, 1};
  Session writer_{source_.engine(), **source_.engine().clients().Connect({})};
  SlotCopier copier_{source_.engine().keyspace()};
  CommandQueue queue_;
  Intake intake_{engine(), SlotSet().set()};
};

TEST_F(Moves, LargeValuesArriveWholeAndUnannounced) {
  FillLarge();
  copier_.Start({slot_, slot_});
  CopyRound();
  ExpectEqual();
  EXPECT_THAT(TakeEvents(), IsEmpty());
  for (const char* question : {"XINFO CONSUMERS {t}stream g", "XINFO GROUPS {t}stream",
                               "XPENDING {t}stream g - + 10", "ZRANGE {t}zset 0 2 WITHSCORES"}) {
    EXPECT_EQ(Run(question), OnSource(question));
  }
}

TEST_F(Moves, WhatIsOverdueArrivesSoAndExpiresOnceAtItsNewOwner) {
  FillLarge();
  OnSource("SET {t}small v PX 5");
  OnSource("HSETEX {t}fields PX 5 FIELDS 1 f v");
  Skip(2000);
  engine().keyspace().ReadClock();
  copier_.Start({slot_, slot_});
  CopyRound();
  Advance(10);
  ExpectEqual();
  EXPECT_THAT(TakeEvents(), IsEmpty());

  engine().keyspace().SetDormant({});
  Advance(10);
  EXPECT_EQ(InfoField("expired_keys"), "8");
  EXPECT_EQ(InfoField("expired_subkeys"), "101");
  EXPECT_EQ(Run("DBSIZE"), "0");
}

TEST_F(Moves, EveryKindOfChangeIsCaught) {
  const Names edits = {"SET {t}# v",
                       "SET {t}# v PX 3",
                       "DEL {t}#",
                       "RENAME {t}# {t}#",
                       "COPY {t}# {t}# REPLACE",
                       "PERSIST {t}#",
                       "RPUSH {t}# x",
                       "LMOVE {t}list {t}# LEFT RIGHT",
                       "HSETEX {t}# PX 2 FIELDS 1 f# v",
                       "SUNIONSTORE {t}# {t}set",
                       "PFADD {t}# #",
                       "PFCOUNT {t}#",
                       "SETRANGE {t}string # x",
                       "ZPOPMIN {t}zset",
                       "HDEL {t}hash f1#",
                       "BF.ADD {t}bloom x##",
                       "XREADGROUP GROUP g c# COUNT 1 STREAMS {t}stream >",
                       "XACK {t}stream g #-1"};
  const auto edit = [&] {
    std::string line;
    for (const char c : edits[random_.Below(edits.size())]) {
      line += c == '#' ? std::to_string(random_.Below(40)) : std::string(1, c);
    }
    OnSource(line);
    if (random_.Below(4) == 0) Skip(1);
    source_.engine().RunJobs();
  };
  FillLarge();
  for (int i = 0; i < 100; ++i) edit();
  copier_.Start({slot_, slot_});
  for (int attempt = 0; attempt < 6; ++attempt) {
    CopyRound(edit);
    CopyRound(edit);
    CopyRound();
    ExpectEqual();
    for (int i = 0; i < 20; ++i) edit();
  }
  EXPECT_FALSE(copier_.flushed());
  OnSource("FLUSHALL");
  EXPECT_TRUE(copier_.flushed());
}

// As a snapshot must, to save what a key was before.
TEST_F(Moves, SilenceHidesNoChangeFromWhatCopiesKeys) {
  OnSource("SET {t}k v");
  copier_.Start({slot_, slot_});
  CopyRound();
  const Silence silence(source_.engine());
  source_.engine().keyspace().db(0).Open("{t}k").Delete();
  EXPECT_EQ(copier_.changed_keys(), 1);
}

TEST_F(Moves, ASlotWithAHugeValueMovesAlone) {
  OnSource("SETRANGE {t}huge 5000000 x");
  copier_.Start({0, kSlotCount - 1});
  CopyRound();
  EXPECT_EQ(copier_.batch().last, slot_ - 1);
  EXPECT_THAT(ContentOf(engine()), IsEmpty());
  copier_.Stop();

  copier_.Start({slot_, kSlotCount - 1});
  CopyRound();
  EXPECT_EQ(copier_.batch().size(), 1);
  ExpectEqual();
}

TEST_F(Moves, BringNothingButKeysOfTheirSlots) {
  for (const Names& words : {Names{"SET", "other", "v"}, Names{"DEL", "{t}a", "other"},
                             Names{"RENAME", "{t}a", "other"}, Names{"FLUSHALL"}, Names{}}) {
    CommandQueue queue;
    queue.Add(std::vector<std::string_view>(words.begin(), words.end()));
    EXPECT_THAT(Intake(engine(), SlotSet().set(slot_)).Take(queue.bytes()).message(),
                HasSubstr("no part of this move"));
  }
  Run("SET k v");
  EXPECT_THAT(TakeEvents(), ElementsAre("set k"));
}

}  // namespace
}  // namespace keybell::cluster
