#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "base/function_ref.h"
#include "base/varint.h"
#include "types/scored_member.h"

namespace keybell {

// A member of a large sorted set: one allocation, with the name behind the score.
class RankedMember {
 public:
  static RankedMember* Make(ScoredMember member);

  double score() const { return score_; }
  // Not while it is in a tree.
  void set_score(double score) { score_ = score; }
  std::string_view key() const {
    const char* at = reinterpret_cast<const char*>(this + 1);
    return ReadPacked(at);
  }
  ScoredMember view() const { return {key(), score_}; }

 private:
  explicit RankedMember(double score) : score_(score) {}

  double score_;
};

class Compactor;

namespace rank_tree {
struct Path;
}

// Keeps members in order, in a B+tree that counts its subtrees, so that finding a member's rank or
// a rank's member takes logarithmic time. It owns no member. Ranks start at 0 and must be in range.
class RankTree {
 public:
  RankTree();
  RankTree(const RankTree&) = delete;
  RankTree& operator=(const RankTree&) = delete;
  ~RankTree();

  size_t size() const { return size_; }
  size_t memory() const { return memory_; }

  size_t RankOf(const RankedMember* member) const;
  size_t CountBefore(ScoreCut cut) const;
  size_t CountBefore(NameCut cut) const;
  // Visits `count` members from the rank `first` up, or the same ones from the last down.
  void Walk(size_t first, size_t count, Direction direction, MemberVisitor visit) const;
  // Starts loading what RankOf and Erase will need.
  void Prefetch(const RankedMember* member) const;

  void Insert(const RankedMember* member);
  // For a member that follows all others.
  void Append(const RankedMember* member);
  void Erase(const RankedMember* member);
  // Each member goes to `release`, which may free it.
  void EraseRanks(size_t first, size_t count, FunctionRef<void(RankedMember*)> release);

  // Shows the compactor the leaf that holds `rank`, its members and the ancestors that it is the
  // first leaf of. Returns the rank after that leaf. `moved` gets a member's old and new address.
  size_t Compact(Compactor& compactor, size_t rank,
                 FunctionRef<void(const RankedMember*, RankedMember*)> moved);

 private:
  using Path = rank_tree::Path;

  template <typename Choose>
  void Descend(Path& path, const Choose& choose) const;
  std::optional<size_t> GuessIndex(const Path& path, double score) const;
  // `score` is where `before` turns false, or NaN if that is unknown.
  template <typename Before>
  void Seek(Path& path, const Before& before, double score) const;
  void SeekLeaf(Path& path, const RankedMember* member) const;
  void SeekMember(Path& path, const RankedMember* member) const;
  void SeekRank(Path& path, size_t rank) const;
  size_t RankAt(const Path& path) const;

  void InsertAt(Path& path, const RankedMember* member);
  void EraseAt(Path& path, size_t count);
  void Recount(const Path& path, ptrdiff_t change);
  template <typename Node>
  void MakeRoom(Node& node, Path& path, size_t level);
  template <typename Node>
  void Refill(Path& path, size_t level);

  template <typename Node>
  Node* NewNode();
  template <typename Node>
  void DeleteNode(Node* node);

  void* root_;
  size_t height_ = 0;  // the levels above the leaves
  size_t size_ = 0;
  size_t memory_ = 0;
};

}  // namespace keybell
