#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <iterator>

#include "base/checksum.h"
#include "base/random.h"
#include "rdb/listpack_writer.h"
#include "rdb/output.h"
#include "rdb/writer.h"
#include "support/rdb_checks.h"

namespace keybell {
namespace {

using namespace std::string_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

constexpr Type kTypes[] = {Type::kString, Type::kList,   Type::kSet,  Type::kSortedSet,
                           Type::kHash,   Type::kStream, Type::kBloom};

// Empty if there is no such file.
std::string ReadFile(const std::string& path) {
  std::ifstream file(KEYBELL_ROOT "/" + path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

// With a checksum of zero, which is not checked.
std::string FileOf(const std::string& body, const std::string& header = "REDIS0014") {
  return header + body + "\xff" + std::string(8, '\0');
}

std::map<std::string, RdbContents::Key> KeysIn(std::string_view file) {
  RdbContents contents;
  EXPECT_EQ(contents.Read(ByteReader(file)).message(), "");
  return std::move(contents.keys);
}

std::string FaultIn(std::string_view file) {
  return std::string(RdbContents().Read(ByteReader(file)).message());
}

// Random values, of about `size` elements.
class Maker {
 public:
  explicit Maker(uint64_t seed) : random_(seed), style_(seed % 4) {}

  OwnedValue Make(Type type, size_t size) {
    OwnedValue made(type);
    if (type == Type::kString) String(made.value()).Assign(size == 1 ? Text() : Noise(size * 400));
    if (type == Type::kStream) FillStream(Stream(made.value()), size);
    if (type == Type::kBloom) FillBloom(Bloom(made.value()), size);
    for (size_t i = 0; i < size; ++i) {
      if (type == Type::kList) List(made.value()).Push(End::kBack, Text());
      if (type == Type::kSet) Set(made.value()).Add(Text());
      if (type == Type::kHash) Hash(made.value()).Put({Text(), Text(), Deadline()});
      if (type == Type::kSortedSet) {
        SortedSet(made.value()).Update(Text(), [&](auto) { return std::optional(Score()); });
      }
    }
    return made;
  }

 private:
  int64_t Below(uint64_t bound) { return static_cast<int64_t>(random_.Below(bound)); }
  std::string Noise(size_t size) {
    std::string text(size, '\0');
    for (char& byte : text) byte = static_cast<char>(Below(style_ % 2 == 0 ? 2 : 256));
    return text;
  }
  std::string Text() {
    if (style_ == 0 || Below(3) == 0) {
      return std::to_string(static_cast<int64_t>(random_.Next()) >> Below(64));
    }
    return Noise(Below(style_ == 3 ? 30 : Below(50) == 0 ? 5000 : 70));
  }
  int64_t Deadline() { return style_ < 2 || Below(2) == 0 ? kNever : 1 + Below(1ULL << 46); }
  double Score() {
    const double scores[] = {1, 1, -HUGE_VAL, HUGE_VAL, 5e-324, random_.Fraction()};
    return scores[Below(std::size(scores))];
  }

  void FillStream(Stream stream, size_t size) {
    stream.Start();
    ConsumerGroup& group = stream.AddGroup(Text());
    stream.AddGroup("unused").entries_read = 0;
    StreamConsumer& ann = group.AddConsumer("ann", 7);
    ann.active_at = 5;
    const OwnerNumber owners[] = {OwnerNumber::kNobody, ann.number(),
                                  group.AddConsumer(kHolderOfReleased, 8).number()};
    for (size_t i = 0; i < size; ++i) {
      const StreamId id{group.last_id.time + 1 + (random_.Next() >> 14), random_.Next()};
      const std::string texts[] = {Below(4) == 0 ? Text() : "name", Text(), "other", Text()};
      const std::vector<std::string_view> fields(texts, texts + 2 + 2 * Below(2));
      stream.records().Append(id, fields);
      group.last_id = id;
      const OwnerNumber owner = owners[Below(3)];
      group.pending().Put({id, owner, owner != OwnerNumber::kNobody ? Below(100) : 0, Below(1000)});
      if (Below(5) == 0) stream.records().Delete(id);
    }
    group.pending().Put({group.pending().First()->id});
  }

  void FillBloom(Bloom bloom, size_t size) {
    bloom.Assign(BloomFilter::Make(BloomPlan::For(0.01, size * size / 8 + 1, 2, true).value()));
    for (size_t i = 0; i < size; ++i) bloom.filter().Add(BloomHash::Of(Text()));
    bloom.filter().AddLayer(bloom.filter().NextShape().value());
  }

  Random random_;
  uint64_t style_;
};

TEST(Rdb, EveryTypeComesBackWholeAndInSlices) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    for (const Type type : kTypes) {
      SCOPED_TRACE(fmt::format("seed {}, {}", seed, NameOf(type)));
      const size_t size = std::array{1, 9, 120, 1400}[seed / 4];
      OwnedValue value = Maker(seed).Make(type, size);
      const RdbRecord record{"key", type, value.value(), seed % 3 == 0 ? kNever : 12345};

      std::string whole;
      AppendRdbRecord(whole, record, seed % 2 == 0);
      std::string sliced;
      size_t slices = 1;
      for (RdbRecordStream stream(record, true); !stream.Continue(sliced, seed % 4 * 100);)
        ++slices;
      EXPECT_TRUE(size < 1000 || slices > 5) << slices;

      for (const std::string& body : {whole, sliced}) {
        const RdbContents::Key loaded = KeysIn(FileOf(body)).at("0/key");
        EXPECT_EQ(loaded.value, Describe(type, value.value()));
        EXPECT_EQ(loaded.deadline, record.deadline);
      }
    }
  }
}

// Of all types, in two databases.
std::string SmallFile() {
  std::string file;
  AppendRdbHeader(file, kRdbVersionWithFieldDeadlines);
  AppendRdbAux(file, "ctime", "1800000000");
  for (int db = 0; db < 2; ++db) {
    AppendRdbSelect(file, db);
    AppendRdbSizes(file, std::size(kTypes), 0);
    for (const Type type : kTypes) {
      OwnedValue value = Maker(3 * db).Make(type, type == Type::kString ? 1 : 3);
      AppendRdbRecord(file, {NameOf(type), type, value.value(), kNever}, true);
    }
  }
  AppendRdbEnd(file);
  RdbOutput(file).Fixed(Crc64(file));
  return file;
}

TEST(Rdb, EveryTruncationAndCorruptionIsAnErrorAndYieldsOnlySoundValues) {
  Random random(1);
  for (const std::string& file : {SmallFile(), ReadFile("tests/fuzz/seeds/rdb/redis.rdb")}) {
    ASSERT_EQ(KeysIn(file).size(), 13 + (file.starts_with("REDIS0012") ? 1 : 0));
    for (size_t size = 0; size < file.size(); ++size) {
      EXPECT_THAT(FaultIn(file.substr(0, size)), HasSubstr("ends too soon")) << size;
    }
    for (int i = 0; i < 700; ++i) {
      std::string damaged = file;
      char& byte = damaged[kRdbHeaderSize + random.Below(file.size() - kRdbHeaderSize)];
      byte = static_cast<char>(byte ^ (i % 2 == 0 ? 1 << random.Below(8) : 1 + random.Below(255)));
      const std::string fault = FaultIn(damaged);
      // A stray end mark before zeros reads as a file without a checksum.
      EXPECT_TRUE(!fault.empty() || byte == '\xff') << i;
    }
  }
}

TEST(Rdb, ThePeersFilesHoldWhatWasTyped) {
  for (const std::string peer : {"redis", "valkey"}) {
    auto keys = KeysIn(ReadFile("tests/fuzz/seeds/rdb/" + peer + ".rdb"));
    EXPECT_EQ(keys["0/string"].deadline, 4398046511104);
    EXPECT_THAT(keys["0/list"].value,
                ElementsAre("a", "1", "-5000", "70000", "4398046511104", "b"));
    EXPECT_THAT(keys["0/set"].value, ElementsAre("a", "3", "1"));
    EXPECT_THAT(keys["0/zset"].value, ElementsAre("a 1.5", "b 2", "c inf"));
    EXPECT_THAT(keys["0/timed"].value, IsSupersetOf({"a=1", "b=x until 4398046511104"}));
    EXPECT_THAT(keys["0/timed-table"].value, Contains("a=1 until 4398046511104"));
    EXPECT_THAT(keys["0/stream"].value,
                IsSupersetOf({"last 8-0 deleted 7-0 added 4", "6-0 c=d", "8-0 a=f"}));
  }
}

std::string Listpack(std::initializer_list<std::string_view> elements) {
  std::string room;
  ListpackWriter listpack(room);
  for (const std::string_view element : elements) listpack.Add(element);
  std::string string;
  RdbOutput(string).String(listpack.Finish());
  return string;
}

// A file with one key, "k".
std::string FileWith(RdbType type, const std::string& value) {
  return FileOf(static_cast<char>(type) + "\1k"s + value);
}

TEST(Rdb, RareEncodingsAndOpcodesAreRead) {
  const auto value = [](RdbType type, const std::string& bytes) {
    return KeysIn(FileWith(type, bytes))["0/k"].value;
  };
  EXPECT_THAT(value(RdbType::kListOfListpacks, "\3\1\1x\2" + Listpack({}) + "\2" + Listpack({"y"})),
              ElementsAre("x", "y"));
  EXPECT_THAT(value(RdbType::kSortedSetWithTextScores,
                    "\3\1x\376\1y\377\1z\3"
                    "0.5"),
              ElementsAre("y -inf", "z 0.5", "x inf"));
  EXPECT_THAT(value(RdbType::kEarlyTimedHash, "\1\7\1f\1v"), ElementsAre("f=v until 7"));
  EXPECT_THAT(value(RdbType::kEarlyTimedHashListpack, Listpack({"f", "v", "7"})),
              ElementsAre("f=v until 7"));
  EXPECT_THAT(value(RdbType::kSetListpack, Listpack({"3", "1", "x"})), ElementsAre("3", "1", "x"));
  EXPECT_THAT(value(RdbType::kSetIntset, "\14\2\0\0\0\2\0\0\0\7\0\5\0"s), ElementsAre("5", "7"));
  EXPECT_TRUE(KeysIn(FileWith(RdbType::kSet, "\0"s)).empty());

  const std::string element(16378, 'x');
  for (const std::string& trailer : {"\x7f\xff"s, "\0\xff\xff"s}) {
    std::string listpack = "size\1\0\xf0\xfa\x3f\0\0"s.append(element).append(trailer) + "\xff";
    Store<uint32_t>(listpack.data(), listpack.size());
    std::string string;
    RdbOutput(string).String(listpack);
    EXPECT_THAT(value(RdbType::kSetListpack, string), ElementsAre(element));
  }

  const std::string record = "\0\1k\1v"s;
  const std::string opcodes = "\364\1\2\3\367\1\2\1\5\1x\0\372\1a\1b\375\2\0\0\0\370\5\371\5"s;
  EXPECT_EQ(KeysIn(FileOf(opcodes + "\363\1name\2\7\0"s + record)).at("0/k").deadline, 2000);
  EXPECT_EQ(KeysIn(FileOf("\363\3job\1\0\7"s + record, "VALKEY080")).size(), 1);
}

TEST(Rdb, AnErrorNamesTheKeyAndTheCause) {
  const std::string id = "\x10" + std::string(15, '\0') + "\5";
  const std::string unordered = Listpack({"2", "0", "1", "f", "0", "2", "0", "0", "v", "4",  //
                                          "2", "0", "-1", "v", "4"});
  // Of "a" to "t" and "a" again: enough to be put in at once.
  const auto many = [](const std::string& before, const std::string& after) {
    std::string bytes = "\25";
    for (int i = 0; i <= 20; ++i) {
      bytes.append(before).append({'\1', static_cast<char>('a' + i % 20)}).append(after);
    }
    return bytes;
  };
  const std::tuple<RdbType, std::string, std::string> cases[] = {
      {RdbType::kSet, "\2\1x\1x", "a set has a member twice"},
      {RdbType::kSet, many("", ""), "a set has a member twice"},
      {RdbType::kSetIntset, "\14\2\0\0\0\2\0\0\0\7\0\7\0"s, "a set has a member twice"},
      {RdbType::kSetIntset, "\12\2\0\0\0\2\0\0\0\7\0"s, "an intset is damaged"},
      {RdbType::kHash, many("", "\1v"), "a hash has a field twice"},
      {RdbType::kEarlyTimedHash, many("\7", "\1v"), "a hash has a field twice"},
      {RdbType::kHashListpack, Listpack({"f", "1", "f", "2"}), "a hash has a field twice"},
      {RdbType::kHashListpack, Listpack({"f"}), "an element is missing"},
      {RdbType::kSortedSetListpack, Listpack({"x", "1", "y", "2", "x", "3"}), "a member twice"},
      {RdbType::kSortedSetListpack, Listpack({"x", "nan"}), "a score is not a number"},
      {RdbType::kList, "\x81\x7f" + std::string(7, '\xff'), "ends too soon"},
      {RdbType::kString, "\xc3\2\x80\x70\0\0\0\0x"s, "a compressed string is damaged"},
      {RdbType::kStream, "\1" + id + unordered, "IDs are out of order"},
      {RdbType::kStreamWithProducers, std::string(10, '\0') + "\1\1\1\1p\1", "idempotent"},
      {RdbType::kArray, "", "cannot hold an array"},
      {RdbType::kModule, "\x81\x45\xe2\x52\x38\xdf\x91\x2c\3", "ReJSON-RL, version 3"},
      {RdbType{99}, "", "its type, 99, is unknown"},
  };
  for (const auto& [type, bytes, cause] : cases) {
    EXPECT_THAT(FaultIn(FileWith(type, bytes)),
                testing::AllOf(testing::StartsWith("key \"k\": "), HasSubstr(cause)));
  }
  EXPECT_THAT(FaultIn(FileOf("", "REDIS0015")), HasSubstr("REDIS0001 to REDIS0014 and VALKEY080"));
  EXPECT_THAT(FaultIn(FileOf("\366\17#!lua name=a\n--")), HasSubstr("library \"#!lua name=a\""));
}

TEST(Rdb, TheSampleFilesLoad) {
  const std::pair<std::string, size_t> samples[] = {
      {"rdb/redis-rdb-tools/parser_filters", 43},
      {"rdb/redis-rdb-tools/easily_compressible_string_key", 1},
      {"rdb/redis-rdb-tools/integer_keys", 6},
      {"rdb/redis-rdb-tools/intset_64", 1},
      {"rdb/redis-rdb-tools/multiple_databases", 2},
      {"rdb/redis-rdb-tools/sorted_set_as_ziplist", 1},
      {"rdb/redis-rdb-tools/zipmap_that_doesnt_compress", 1},
      {"rdb/redis-rdb-tools/hash_as_ziplist", 1},
      {"rdb/redis-rdb-tools/keys_with_expiry", 1},  // overdue, which is not the reader's concern
      {"rdb/redis-rdb-tools/rdb_version_5_with_checksum", 6},
      {"rdb/redis-rdb-tools/ziplist_with_integers", 1},
      {"rdb/redis-rdb-tools/non_ascii_values", 6},
      {"rdb/redis-rdb-tools/rdb_version_8_with_64b_length_and_scores", 2},
      {"rdb/redis-rdb-tools/redis_50_with_streams", 14},
      {"rdb/hdt3213-rdb/listpack", 3},
      {"rdb/hdt3213-rdb/stream_listpacks_2", 1},
      {"rdb/hdt3213-rdb/function", 0},
      {"rdb/hdt3213-rdb/set_listpack", 1},
      {"rdb/hdt3213-rdb/hash_with_hfe", 1},
      {"bloom/filters", 2},
  };
  for (const auto& [name, keys] : samples) {
    const std::string path = "../shared/data/" + name + ".rdb";
    const std::string file = ReadFile(path);
    if (file.empty()) GTEST_SKIP() << path << " is absent";
    RdbContents contents;
    EXPECT_EQ(contents.Read(ByteReader(file)).message(), "") << name;
    EXPECT_EQ(contents.keys.size(), keys) << name;
    EXPECT_EQ(contents.libraries.size(), name.ends_with("function") ? 1 : 0) << name;
  }
}

}  // namespace
}  // namespace keybell
