#include "types/rank_tree.h"

#include <cmath>
#include <new>

#include "base/compactor.h"
#include "base/memory.h"
#include "types/rank_tree_node.h"

namespace keybell {

using rank_tree::Branch;
using rank_tree::Inner;
using rank_tree::Leaf;
using rank_tree::Link;

namespace {

void DeleteSubtree(void* node, size_t height) {
  if (height == 0) return delete static_cast<Leaf*>(node);
  auto* inner = static_cast<Inner*>(node);
  for (size_t i = 0; i < inner->size; ++i) DeleteSubtree(inner->slots[i].node, height - 1);
  delete inner;
}

// Tests whether a member is `target` or comes before it. It reads names only on a tie.
auto UpTo(const RankedMember* target) {
  return [target, limit = target->score()](double score, const RankedMember* member) {
    if (score == limit) [[unlikely]] {
      return member == target || member->key() < target->key();
    }
    return score < limit;
  };
}

template <typename Node>
Node& ChildOf(const Inner& parent, size_t index) {
  return *static_cast<Node*>(parent.slots[index].node);
}

// Gives the child at `left` and the next one equal shares.
template <typename Node>
void Balance(Inner& parent, size_t left) {
  Node& first = ChildOf<Node>(parent, left);
  Node& second = ChildOf<Node>(parent, left + 1);
  first.ShareWith(second, (first.size + second.size) / 2);
  parent.slots[left] = first.AsBranch();
  parent.slots[left + 1] = second.AsBranch();
}

// Of the one or two neighbours of a child, the one with more room.
template <typename Node>
size_t RoomiestNeighbour(const Inner& parent, size_t index) {
  if (index == 0) return 1;
  if (index + 1 == parent.size) return index - 1;
  const bool left = ChildOf<Node>(parent, index - 1).size <= ChildOf<Node>(parent, index + 1).size;
  return left ? index - 1 : index + 1;
}

}  // namespace

RankedMember* RankedMember::Make(ScoredMember member) {
  void* block = Allocate(sizeof(RankedMember) + PackedSize(member.name));
  WritePacked(static_cast<char*>(block) + sizeof(RankedMember), member.name);
  return new (block) RankedMember(member.score);
}

template <typename Node>
Node* RankTree::NewNode() {
  memory_ += std::bit_ceil(sizeof(Node));
  return new Node;
}

template <typename Node>
void RankTree::DeleteNode(Node* node) {
  memory_ -= std::bit_ceil(sizeof(Node));
  delete node;
}

RankTree::RankTree() { root_ = NewNode<Leaf>(); }

RankTree::~RankTree() { DeleteSubtree(root_, height_); }

template <typename Choose>
inline void RankTree::Descend(Path& path, const Choose& choose) const {
  void* node = root_;
  for (size_t level = height_; level-- > 0;) {
    auto* inner = static_cast<Inner*>(node);
    path.steps[level] = {inner, choose(*inner)};
    node = path.steps[level].branch().node;
  }
  path.leaf = static_cast<Leaf*>(node);
}

// Where `score` would lie in the path's leaf, if the scores there are evenly spread.
inline std::optional<size_t> RankTree::GuessIndex(const Path& path, double score) const {
  for (const Path::Step& step : std::span(path.steps, height_)) {
    if (step.index + 1 == step.node->size) continue;
    const Branch& leaf = path.steps[0].branch();
    const double share =
        (score - leaf.score) / (step.node->slots[step.index + 1].score - leaf.score);
    // Ties and infinite scores can make it NaN.
    if (std::isnan(share) || share < 0 || share >= 1) break;
    return static_cast<size_t>(share * static_cast<double>(leaf.count));
  }
  return std::nullopt;
}

template <typename Before>
inline void RankTree::Seek(Path& path, const Before& before, double score) const {
  Descend(path, [&](const Inner& inner) { return inner.Choose(before); });
  path.leaf->PrefetchSlots();
  const std::optional<size_t> guess = GuessIndex(path, score);
  path.index = guess ? path.leaf->CountBefore(before, *guess) : path.leaf->CountBefore(before);
}

inline void RankTree::SeekLeaf(Path& path, const RankedMember* member) const {
  Descend(path, [before = UpTo(member)](const Inner& inner) { return inner.Choose(before); });
}

void RankTree::SeekMember(Path& path, const RankedMember* member) const {
  SeekLeaf(path, member);
  const Link* slots = path.leaf->slots;
  path.index = std::find(slots, slots + path.leaf->size, Link(member)) - slots;
}

void RankTree::SeekRank(Path& path, size_t rank) const {
  size_t members = size_;
  Descend(path, [&](const Inner& inner) {
    size_t index = 0;
    if (rank < members / 2) {
      while (rank >= inner.slots[index].count) rank -= inner.slots[index++].count;
    } else {
      index = inner.size;
      do {
        members -= inner.slots[--index].count;
      } while (members > rank);
      rank -= members;
    }
    members = inner.slots[index].count;
    return index;
  });
  path.index = rank;
}

size_t RankTree::RankAt(const Path& path) const {
  size_t rank = path.index;
  for (size_t level = 0; level < height_; ++level) {
    rank += path.steps[level].node->MembersBefore(path.steps[level].index);
  }
  return rank;
}

size_t RankTree::RankOf(const RankedMember* member) const {
  Path path;
  SeekMember(path, member);
  return RankAt(path);
}

size_t RankTree::CountBefore(ScoreCut cut) const {
  Path path;
  Seek(path, [cut](double score, const RankedMember*) { return cut.Follows(score); }, cut.score);
  return RankAt(path);
}

size_t RankTree::CountBefore(NameCut cut) const {
  Path path;
  Seek(path, [cut](double, const RankedMember* member) { return cut.Follows(member->key()); }, NAN);
  return RankAt(path);
}

void RankTree::Walk(size_t first, size_t count, Direction direction, MemberVisitor visit) const {
  const bool ascending = direction == Direction::kAscending;
  while (count > 0) {
    Path path;
    SeekRank(path, ascending ? first : first + count - 1);
    const Leaf& leaf = *path.leaf;
    const size_t run = std::min(count, ascending ? leaf.size - path.index : path.index + 1);
    const size_t low = ascending ? path.index : path.index + 1 - run;
    leaf.PrefetchMembers(low, low + run);
    for (size_t i = 0; i < run; ++i)
      visit(leaf.member(ascending ? low + i : path.index - i)->view());
    if (ascending) first += run;
    count -= run;
  }
}

void RankTree::Prefetch(const RankedMember* member) const {
  Path path;
  SeekLeaf(path, member);
  path.leaf->PrefetchSlots();
}

void RankTree::Insert(const RankedMember* member) {
  Path path;
  Seek(path, UpTo(member), member->score());
  InsertAt(path, member);
}

void RankTree::Append(const RankedMember* member) {
  Path path;
  SeekRank(path, size_);
  InsertAt(path, member);
}

void RankTree::Erase(const RankedMember* member) {
  Path path;
  SeekMember(path, member);
  EraseAt(path, 1);
}

void RankTree::EraseRanks(size_t first, size_t count, FunctionRef<void(RankedMember*)> release) {
  while (count > 0) {
    Path path;
    SeekRank(path, first);
    const size_t run = std::min(count, path.leaf->size - path.index);
    path.leaf->PrefetchMembers(path.index, path.index + run);
    for (size_t i = 0; i < run; ++i) release(path.leaf->member(path.index + i));
    EraseAt(path, run);
    count -= run;
  }
}

void RankTree::InsertAt(Path& path, const RankedMember* member) {
  while (path.leaf->room() == 0) {
    const size_t rank = RankAt(path);
    MakeRoom(*path.leaf, path, 0);
    SeekRank(path, rank);
  }
  const Link link(member);
  path.leaf->Insert(path.index, {&link, 1});
  Recount(path, 1);
}

void RankTree::EraseAt(Path& path, size_t count) {
  path.leaf->Remove(path.index, count);
  if (path.leaf->size == 0 && height_ > 0) {
    // The ancestors need a first member, so borrow one. Refill then puts the parent right.
    const Path::Step& step = path.steps[0];
    if (step.index == 0) path.leaf->ShareWith(ChildOf<Leaf>(*step.node, 1), 1);
  }
  Recount(path, -static_cast<ptrdiff_t>(count));
  if (height_ > 0 && path.leaf->size < Leaf::kMinimum) Refill<Leaf>(path, 0);
}

// Tells the ancestors of a change at the end of `path`.
inline void RankTree::Recount(const Path& path, ptrdiff_t change) {
  size_ += change;
  bool first_changed = path.index == 0 && path.leaf->size > 0;
  for (size_t level = 0; level < height_; ++level) {
    Branch& branch = path.steps[level].branch();
    branch.count += change;
    if (!first_changed) continue;
    branch.first = path.leaf->member(0);
    branch.score = branch.first->score();
    first_changed = path.steps[level].index == 0;
  }
}

// Takes one step towards room in a full node, which spoils `path`. Sharing with a neighbour before
// splitting keeps nodes about 85% full under random inserts, and fuller under ordered ones.
template <typename Node>
void RankTree::MakeRoom(Node& node, Path& path, size_t level) {
  constexpr size_t kWorthSharing = std::max<size_t>(2, Node::kCapacity / 12);
  if (level == height_) {
    auto* root = NewNode<Inner>();
    root->slots[root->size++] = node.AsBranch();
    root_ = root;
    path.steps[height_++] = {root, 0};
  }
  const auto [parent, index] = path.steps[level];
  if (parent->size > 1) {
    const size_t neighbour = RoomiestNeighbour<Node>(*parent, index);
    if (ChildOf<Node>(*parent, neighbour).room() >= kWorthSharing) {
      return Balance<Node>(*parent, std::min(index, neighbour));
    }
  }
  if (parent->room() == 0) return MakeRoom(*parent, path, level + 1);
  const Branch added{.node = NewNode<Node>()};
  parent->Insert(index + 1, {&added, 1});
  Balance<Node>(*parent, index);
}

// Mends a node that has too few slots, and then its ancestors.
template <typename Node>
void RankTree::Refill(Path& path, size_t level) {
  const auto [parent, index] = path.steps[level];
  const size_t left = std::min(index, RoomiestNeighbour<Node>(*parent, index));
  Node& first = ChildOf<Node>(*parent, left);
  Node& second = ChildOf<Node>(*parent, left + 1);
  if (second.size > first.room()) return Balance<Node>(*parent, left);

  first.ShareWith(second, first.size + second.size);
  DeleteNode(&second);
  parent->slots[left] = first.AsBranch();
  parent->Remove(left + 1, 1);
  if (level + 1 < height_) {
    if (parent->size < Inner::kMinimum) Refill<Inner>(path, level + 1);
  } else if (parent->size == 1) {
    root_ = &first;
    --height_;
    DeleteNode(parent);
  }
}

size_t RankTree::Compact(Compactor& compactor, size_t rank,
                         FunctionRef<void(const RankedMember*, RankedMember*)> moved) {
  Path path;
  SeekRank(path, rank);
  Leaf& leaf = *path.leaf;
  const size_t end = rank - std::exchange(path.index, 0) + leaf.size;
  for (size_t i = 0; i < leaf.size; ++i) {
    RankedMember* member = compactor.Move(leaf.member(i));
    if (member != leaf.member(i)) moved(std::exchange(leaf.slots[i], Link(member)).get(), member);
  }
  Recount(path, 0);
  for (size_t level = 0; level <= height_; ++level) {
    void*& node = level == height_ ? root_ : path.steps[level].branch().node;
    node = compactor.MoveNewed(node);
    if (level < height_ && path.steps[level].index != 0) break;
  }
  return end;
}

}  // namespace keybell
