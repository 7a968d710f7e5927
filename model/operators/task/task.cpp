#include "model/operators/task/task.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>

#include "model/operators/task/operator_setup.h"

namespace spillway {
namespace {

constexpr std::uint64_t kTaskSpeedDraw = 1000003;

/// Calls the `start` of the operator's kind, if it has one.
Running start_operator(const Setup& setup) {
  const auto start_kind = [&](const auto& kind) -> Running {
    if constexpr (requires { start(kind, setup); }) return start(kind, setup);
    return {};
  };
  const StageProgram& program = setup.work.program;
  return setup.op == program.writer() ? std::visit(start_kind, program.stage->write)
                                      : std::visit(start_kind, setup.spec().kind);
}

}  // namespace

struct Task::RunningOperator {
  explicit RunningOperator(const Setup& given) : setup{given}, routine{start_operator(setup)} {}

  Setup setup;
  sim::Routine routine;
  Phase phase = Phase::open;  ///< that it plays or waits for
  double awaited = 0;         ///< the progress at which it next runs
};

/// The operators of the task's own stage, or those that recompute a lost block of a cache.
struct Task::Part {
  /// The operators in play are those beneath `root` in the task's own branch.
  void plan(const StageWork& of_stage, std::size_t task, OperatorIndex root) {
    const StageProgram& stage_program = of_stage.program;
    const OperatorIndex writer = stage_program.writer();
    if (std::exchange(work, &of_stage) == &of_stage && work->alike(std::exchange(index, task), task)) return;
    index = task;
    work->rows_of(index, rows);
    operators.resize(writer + 1);
    in_play.assign(writer + 1, 0);
    in_play[root] = 1;
    if (root == writer) in_play[root - 1] = 1;
    for (OperatorIndex op = writer; op-- > 0;) {
      if (!rows[op].active) in_play[op] = 0;
      if (in_play[op] == 0) continue;
      for (const OperatorIndex input : stage_program.operators[op].inputs) in_play[input] = 1;
    }

    default_seconds = 0;
    step_shares.assign(stage_program.steps.size(), 0);
    for (std::size_t step = 0; step < step_shares.size(); ++step) {
      for (const Role role : stage_program.steps[step]) {
        const double of_role = work->default_seconds(role, rows);
        default_seconds += of_role;
        if (in_play[role.op] != 0) step_shares[step] += of_role;
      }
    }
    for (double& share : step_shares) share = share > 0 ? share / default_seconds : 0;
  }

  const StageWork* work = nullptr;
  std::size_t index = 0;
  std::vector<Rows> rows;
  std::vector<char> in_play;        ///< by operator
  std::vector<double> step_shares;  ///< of the whole task's time
  double default_seconds = 0;       ///< of the whole task
  double seconds = 0;
  std::vector<std::optional<RunningOperator>> operators;
};

Task::Task(ExecutorMemory& memory, Datasets& data) : executor{memory}, datasets{data}, meter{data.meter}, parts_(1) {}
Task::~Task() = default;

bool Task::start_operators(Part& part, LostBlocks& lost) {
  const StageWork& work = *part.work;
  meter.spend(WorkMeter::kOperator * std::ssize(part.operators));
  const Slice* slice = work.tasks.of(part.index).data();
  bool any = false;
  for (OperatorIndex op = 0; op < part.operators.size(); ++op) {
    const bool is_read = op < part.rows.size() && work.program.operators[op].inputs.empty();
    const auto partition = is_read ? slice++->partition : static_cast<std::int32_t>(part.index);
    if (part.in_play[op] == 0) continue;
    if (part.operators[op].emplace(Setup{*this, work, op, part.rows, partition}).routine.done()) {
      part.operators[op].reset();
      continue;
    }
    any = true;
    resume(*part.operators[op]);  // until it waits for its first phase
    const auto* cache = is_read ? work.program.as<CacheRead>(op) : nullptr;
    if (cache != nullptr && datasets.holder_of(cache->cache, partition) == nullptr)
      lost.emplace_back(cache->cache, partition);
  }
  return any;
}

void Task::launch(const StageWork& work, std::size_t index, int attempt, const TaskHost& place) {
  program = &work.program;
  stage = program->index;
  host = place;
  metrics = {};
  failure.reset();
  groups_are_sorted = false;
  // The task is sure of most of 1/N of the pool. Pages that are taken early make peaks coincide, as among many tasks
  // they do anyway, and they would keep a cache's blocks out. So a small stage, or a job with a cache, is sure of
  // nothing.
  const bool sure = work.task_count() >= measured::kManyTasks && datasets.caches.empty();
  const Layout& layout = executor.layout;
  const Bytes stored = executor.store.pool(executor.page_mode()).storage_used();
  sure_share_ = sure ? share_of(layout.task_max - (stored / layout.slots), measured::kSureShare) : 0_B;

  const sim::Draws speed = work.draws.under(kTaskSpeedDraw).under(index).under(static_cast<std::uint64_t>(attempt));
  LostBlocks lost;
  Part& own = parts_.front();
  own.plan(work, index, program->writer());
  const bool has_operators = start_operators(own, lost);
  const double whole = work.task_seconds(index, own.default_seconds, host.warm_up, speed.stream());
  const double launching = own.default_seconds > 0 ? std::min(whole / 2, work.launch_seconds(host.warm_up)) : whole;
  own.seconds = whole - launching;
  step_seconds_ = std::max(launching - host.set_up_seconds, 0.0) + (has_operators ? 0 : own.seconds);
  next_step_ = has_operators ? 0 : own.step_shares.size();
  progress_ = 0;
  metrics.output = own.rows.back().flow();
  double garbage = 0;
  for (const Rows& rows : own.rows) garbage += rows.bytes();
  executor.churn(Bytes::checked(std::min(garbage, layout.heap.real())));

  // A block that two paths lead to is made once.
  for (std::set<LostBlocks::value_type> recomputed; !lost.empty();) {
    const auto [cache, block] = lost.back();
    lost.pop_back();
    if (!recomputed.emplace(cache, block).second) continue;
    CacheState& state = datasets.caches[cache];
    Part& part = parts_.emplace_back();
    part.plan(*state.producer, block, datasets.workload.caches[cache].stored_by);
    start_operators(part, lost);
    part.seconds = state.producer->task_seconds(block, part.default_seconds, false, speed.stream());
    state.recomputed_seconds += part.seconds * std::accumulate(part.step_shares.begin(), part.step_shares.end(), 0.0);
  }
  parts_left_ = parts_.size();
  observe();
}

bool Task::begin_step() {
  if (next_step_ == parts_[parts_left_ - 1].step_shares.size()) {
    if (--parts_left_ == 0) return false;
    next_step_ = 0;
  }
  Part& part = parts_[parts_left_ - 1];
  for (const Role role : part.work->program.steps[next_step_]) {
    std::optional<RunningOperator>& op = part.operators[role.op];
    if (op && op->phase == role.phase) active_.push_back(&*op);
  }
  step_seconds_ = part.seconds * part.step_shares[next_step_++];
  progress_ = 0;
  group = {0, 0};
  return true;
}

double Task::rows_taken() const {
  return std::max(progress_, std::min(group.to, group.from + ((progress_ - group.from) / measured::kGroupReadShare)));
}

inline bool Task::resume(RunningOperator& op) {
  meter.spend();
  op.routine.resume();
  if (op.routine.done()) begin(Phase::end);
  if (pause_ > Pause::for_phase) return false;
  op.awaited = awaited_;
  if (pause_ == Pause::for_rows) return true;
  op.phase = awaited_phase_;
  std::erase(active_, &op);
  return true;
}

Pause Task::advance() {
  double passing = 0;  // time in which no operator acts is added up, and passes in one pause
  do {
    if (running_ != nullptr && !resume(*running_)) return pause_;
    if (running_ == nullptr || pause_ != Pause::for_rows || awaited_ >= others_awaited_) {
      meter.scan(active_.size());
      running_ = active_.empty() ? nullptr : std::ranges::min(active_, {}, &RunningOperator::awaited);
      others_awaited_ = 1;
      for (const RunningOperator* op : active_)
        others_awaited_ = std::min(others_awaited_, op != running_ ? op->awaited : 1);
    }
    if (const double until = running_ != nullptr ? running_->awaited : 1; until > progress_) {
      if (until >= 1) note_live_heap();
      passing += (until - progress_) * step_seconds_;
      progress_ = until;
    }
  } while (running_ != nullptr ? passing == 0 : begin_step());
  awaited_ = passing;
  return running_ != nullptr ? Pause::for_time : Pause::finished;
}

void Task::hold(Use use, Bytes bytes) {
  if (bytes == 0_B) return;
  const auto part = std::ranges::find(held_, use, &std::pair<Use, Bytes>::first);
  (part != held_.end() ? *part : held_.emplace_back(use, 0_B)).second += bytes;
  executor.add(use, bytes);
  if (bytes > 0_B) observe();
}

void Task::close() {
  parts_.resize(1);
  for (std::optional<RunningOperator>& op : parts_.front().operators) op.reset();
  active_.clear();
  running_ = nullptr;
  for (const MemoryMode mode : {MemoryMode::on_heap, MemoryMode::off_heap}) {
    TaskShare& share = shares_[static_cast<std::size_t>(mode)];
    if (share.active) executor.store.pool(mode).release_execution(share, share.held);
  }
  for (const auto& [use, bytes] : held_) executor.add(use, 0_B - bytes);
  held_.clear();
  observe();
}

}  // namespace spillway
