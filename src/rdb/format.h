#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace keybell {

inline constexpr std::string_view kRedisMagic = "REDIS";
inline constexpr std::string_view kValkeyMagic = "VALKEY";
// The magic word, and the version in the digits that remain.
inline constexpr size_t kRdbHeaderSize = 9;
inline constexpr int kNewestRedisVersion = 14;
inline constexpr int kValkeyVersion = 80;

// The byte that says how a value is laid out.
enum class RdbType : uint8_t {
  kString = 0,
  kList = 1,
  kSet = 2,
  kSortedSetWithTextScores = 3,
  kHash = 4,
  kSortedSet = 5,
  kEarlyModule = 6,
  kModule = 7,
  kHashZipmap = 9,
  kListZiplist = 10,
  kSetIntset = 11,
  kSortedSetZiplist = 12,
  kHashZiplist = 13,
  kListOfZiplists = 14,
  kStream = 15,
  kHashListpack = 16,
  kSortedSetListpack = 17,
  kListOfListpacks = 18,
  kStreamWithCounters = 19,
  kSetListpack = 20,
  kStreamWithActivity = 21,
  // From here on the numbers are Redis's alone, but for this one, which Valkey lays out otherwise.
  kEarlyTimedHash = 22,
  kEarlyTimedHashListpack = 23,
  kTimedHash = 24,
  kTimedHashListpack = 25,
  kStreamWithProducers = 26,
  kStreamWithReleases = 27,
  kArray = 28,
};

// What can stand in a file in the place of a type.
enum class RdbOpcode : uint8_t {
  kKeyMetadata = 243,  // for Valkey, an import of slots
  kSlotInfo = 244,
  kFunctions = 245,
  kEarlyFunctions = 246,
  kModuleAux = 247,
  kIdleTime = 248,
  kFrequency = 249,
  kAux = 250,
  kSizes = 251,
  kDeadlineMillis = 252,
  kDeadlineSeconds = 253,
  kSelect = 254,
  kEnd = 255,
};

// The first byte of a length or a string. Below kLength14 it is the length itself.
enum RdbPrefix : uint8_t {
  kLength14 = 0x40,
  kLength32 = 0x80,
  kLength64 = 0x81,
  kTextOfInt8 = 0xc0,
  kTextOfInt16 = 0xc1,
  kTextOfInt32 = 0xc2,
  kCompressedText = 0xc3,
};

// Each part of a module's value starts with one of these, as a length.
enum class ModulePart : uint8_t { kEnd, kSigned, kUnsigned, kFloat, kDouble, kString };

// A module's type is nine letters of 6 bits each, then the version of its layout.
inline constexpr int kModuleVersionBits = 10;
inline constexpr uint64_t kBloomModuleType = 0x3016e5a289bef804;  // MBbloom--, version 4

// The flags of a record in a stream's listpack.
inline constexpr int64_t kRecordIsDeleted = 1;
inline constexpr int64_t kRecordHasNamesOfNode = 2;

// Version 11 has no place for pending entries without an owner. They go to a consumer whose name
// starts with this and who was seen at time 0, in the order of their release.
inline constexpr std::string_view kHolderOfReleased = "keybell:released";

}  // namespace keybell
