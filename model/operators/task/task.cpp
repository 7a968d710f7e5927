#include "model/operators/task/task.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "model/operators/task/task_time.h"

namespace spillway {
namespace {

constexpr std::uint64_t kTaskSpeedDraw = 1000003;
/// Those that one step runs side by side: a source, a consumer, and a few between them.
constexpr std::size_t kUsualActivities = 4;

/// The operators that a request runs: those of its task's branch, and for a lost block only those that fill it.
std::vector<char> operators_in_play(const StageProgram& program, std::span<const Rows> rows, OperatorIndex root) {
  std::vector<char> in_play(program.writer() + 1);
  in_play[root] = 1;
  if (root == program.writer()) in_play[root - 1] = 1;
  for (OperatorIndex op = program.writer(); op-- > 0;) {
    if (!rows[op].active) in_play[op] = 0;
    if (in_play[op] == 0) continue;
    for (const OperatorIndex input : program.operators[op]->inputs) in_play[input] = 1;
  }
  return in_play;
}

}  // namespace

Task::Task(const StageWork& work, std::size_t index, int attempt, const TaskHost& host, WorkMeter& meter)
    : context_{work, host, meter} {
  const sim::Draws speed = work.draws().under(kTaskSpeedDraw).under(index).under(static_cast<std::uint64_t>(attempt));
  activities_.reserve(kUsualActivities);
  std::vector<PartRequest> lost_blocks;
  add_part({&work, index}, speed.stream(), lost_blocks);
  std::set<std::pair<DatasetIndex, std::size_t>> recomputed;  // a block that two paths lead to is made once
  while (!lost_blocks.empty()) {
    const PartRequest request = lost_blocks.back();
    lost_blocks.pop_back();
    if (recomputed.emplace(*request.recomputes, request.index).second) add_part(request, speed.stream(), lost_blocks);
  }
  parts_left_ = parts_.size();
  double garbage = 0;
  for (const Rows& rows : parts_.front().rows) garbage += rows.bytes();
  host.memory->churn(Bytes::checked(std::min(garbage, host.memory->layout().heap.real())));
  context_.observe();
}

void Task::add_part(const PartRequest& request, sim::Random random, std::vector<PartRequest>& lost_blocks) {
  const StageWork& work = *request.work;
  const StageProgram& program = work.program();
  Datasets& datasets = *context_.host().datasets;
  context_.meter().spend(WorkMeter::kOperator * static_cast<std::int64_t>(program.writer() + 1));
  Part& part = parts_.emplace_back(Part{&work, work.rows_of(request.index)});
  const OperatorIndex root =
      request.recomputes ? datasets.workload->caches[*request.recomputes].stored_by : program.writer();
  const std::vector<char> in_play = operators_in_play(program, part.rows, root);

  part.operators.resize(program.writer() + 1);
  std::size_t reads_seen = 0;
  for (OperatorIndex op = 0; op <= program.writer(); ++op) {
    const bool is_read = op < program.writer() && program.operators[op]->inputs.empty();
    const auto partition =
        is_read ? work.tasks().of(request.index)[reads_seen++].partition : static_cast<std::int32_t>(request.index);
    if (in_play[op] == 0) continue;
    part.operators[op] = start_operator(Setup{context_, work, op, part.rows, partition});
    const auto* cache = is_read ? std::get_if<CacheRead>(&program.operators[op]->kind) : nullptr;
    if (cache != nullptr && datasets.holder_of(cache->cache, partition) == nullptr) {
      lost_blocks.push_back(
          {datasets.caches[cache->cache].producer, static_cast<std::size_t>(partition), cache->cache});
    }
  }

  double whole_task = 0;
  part.step_seconds.resize(program.steps.size());
  for (std::size_t step = 0; step < program.steps.size(); ++step) {
    for (const Role role : program.steps[step]) {
      if (role.phase == Phase::open) continue;  // it takes no time
      const double seconds = default_seconds(work, role, part.rows);
      whole_task += seconds;
      if (in_play[role.op] != 0) part.step_seconds[step] += seconds;
    }
  }
  double seconds =
      task_seconds(work, request.index, whole_task, context_.host().warm_up && !request.recomputes, random);
  if (!request.recomputes) {
    launch_seconds_ = whole_task > 0 ? std::min(seconds / 2, launch_seconds(work, context_.host().warm_up)) : seconds;
    seconds -= launch_seconds_;
    launch_seconds_ = std::max(launch_seconds_ - context_.host().set_up_seconds, 0.0);
  }
  for (double& step : part.step_seconds) step = whole_task > 0 ? step / whole_task * seconds : 0;
  if (request.recomputes) {
    datasets.caches[*request.recomputes].recomputed_seconds +=
        std::accumulate(part.step_seconds.begin(), part.step_seconds.end(), 0.0);
  }
}

bool Task::begin_step() {
  if (parts_left_ > 0 && next_step_ == parts_[parts_left_ - 1].step_seconds.size()) {
    --parts_left_;
    next_step_ = 0;
  }
  if (parts_left_ == 0) return false;
  const Part& part = parts_[parts_left_ - 1];
  activities_.clear();
  for (const Role role : part.work->program().steps[next_step_]) {
    RunningOperator* op = part.operators[role.op].get();
    if (op == nullptr) continue;
    sim::Process process{role.phase == Phase::open      ? op->open()
                         : role.phase == Phase::consume ? op->consume()
                                                        : op->emit()};
    if (!process.done()) activities_.push_back({std::move(process)});
  }
  step_seconds_ = part.step_seconds[next_step_++];
  context_.progress_ = 0;
  return true;
}

Pause Task::choose_and_advance() {
  if (launch_seconds_ > 0) {
    context_.awaited_ = std::exchange(launch_seconds_, 0);
    return Pause::for_time;
  }
  for (;;) {
    if (running_ != nullptr && !resume_running()) return context_.pause_;
    running_ = nullptr;
    context_.meter().scan(activities_.size());
    for (Activity& activity : activities_) {
      if (!activity.process.done() && (running_ == nullptr || activity.awaited < running_->awaited))
        running_ = &activity;
    }
    const double until = running_ != nullptr ? running_->awaited : 1;
    if (until > context_.progress_) {
      if (until >= 1) context_.note_occupancy();
      if (step_seconds_ > 0) return let_rows_flow(until);
      context_.progress_ = until;
    }
    if (running_ == nullptr && !begin_step()) return Pause::finished;
  }
}

void Task::close() {
  for (const Part& part : parts_) {
    for (const Running& op : part.operators) {
      if (!op) continue;
      context_.metrics_.peak_execution += op->reported_peak();
      op->close();
    }
  }
  context_.release_everything();
  context_.observe();
}

}  // namespace spillway
