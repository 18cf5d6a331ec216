// The cooked hero as a crowd on a hillside, on this program's own threads.
//
//     kinerig cook graphs/hero.xml --model assets/character.glb -o hero.krig
//     crowd hero.krig [CHARACTERS] [THREADS]

#include <kinerig.hpp>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <fstream>
#include <mutex>
#include <thread>

// Stands in for an engine's job system.
class ThreadPool {
public:
    explicit ThreadPool(size_t count) {
        for (size_t i = 0; i < count; i++) threads.emplace_back([this] { work(); });
    }

    ~ThreadPool() {
        {
            const std::lock_guard lock(mutex);
            is_closing = true;
        }
        has_work.notify_all();
        for (auto &thread : threads) thread.join();
    }

    // Returns when every job has run.
    void run(const kinerig::Jobs &frame) {
        std::unique_lock lock(mutex);
        jobs = &frame;
        unclaimed = unfinished = frame.size();
        has_work.notify_all();
        is_done.wait(lock, [this] { return unfinished == 0; });
    }

private:
    void work() {
        std::unique_lock lock(mutex);
        while (true) {
            has_work.wait(lock, [this] { return unclaimed > 0 || is_closing; });
            if (is_closing) return;
            const size_t job = --unclaimed;
            lock.unlock();
            jobs->run(job);
            lock.lock();
            if (--unfinished == 0) is_done.notify_one();
        }
    }

    std::mutex mutex;
    std::condition_variable has_work, is_done;
    const kinerig::Jobs *jobs = nullptr;
    size_t unclaimed = 0, unfinished = 0;
    bool is_closing = false;
    std::vector<std::thread> threads;
};

// The ground is a plane that rises along z.
constexpr float SLOPE = 0.15f;

static void cast_at_hillside(kinerig::Span<kinerig::GroundRay> rays) {
    for (auto &ray : rays) {
        ray.distance = (SLOPE * ray.origin[2] - ray.origin[1]) / (ray.direction[1] - SLOPE * ray.direction[2]);
        ray.normal[1] = 1;
        ray.normal[2] = -SLOPE;
    }
}

static std::vector<char> read_file(const char *path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error(std::string("cannot read ") + path);
    return {std::istreambuf_iterator<char>(file), {}};
}

// It is the same with any number of threads.
static uint32_t checksum(const std::vector<kinerig::Matrix> &matrices) {
    uint32_t sum = 0;
    for (const auto &matrix : matrices) {
        uint32_t words[16];
        std::memcpy(words, matrix.columns, sizeof words);
        for (const uint32_t word : words) sum = sum * 31 + word;
    }
    return sum;
}

static void run(const char *path, size_t count, size_t threads) {
    // Once: the file has the skeleton, the clips and the motion database.
    const kinerig::Rig rig(kinerig::Cooked(path, read_file(path)));
    const uint64_t velocity = rig.input("velocity"), looks = rig.input("looks"), wave = rig.input("wave");
    const size_t head = rig.index(KINERIG_KIND_JOINT, "head");
    const auto palette = rig.model_palette();
    std::vector<kinerig::Matrix> matrices(count * palette.size());

    kinerig::Crowd crowd(rig, count);
    kinerig::Jobs jobs(crowd, 2 * threads);
    ThreadPool pool(threads);
    const auto cast = cast_at_hillside;
    const KinerigGround ground = kinerig::ground(cast);
    for (size_t i = 0; i < count; i++) {
        crowd[i].set_seed(i);
        crowd[i].teleport({{1.5f * float(i), 0, 0}, {0, 0, 0, 1}, {1, 1, 1}});
        crowd[i].set_input(velocity, {0, 0, i % 4 == 3 ? 3.8f : 1.3f});
        crowd[i].set_bool(looks, false);
    }

    for (int frame = 1; frame <= 90; frame++) {
        // The camera flies along the row, and the characters near it get the most care.
        const float camera = 0.2f * float(frame);
        for (size_t i = 0; i < count; i++) {
            auto character = crowd[i];
            auto root = character.root();
            root.translation[1] = SLOPE * root.translation[2];
            character.set_root(root);
            const float distance = std::fabs(root.translation[0] - camera);
            character.set_lod(distance < 8 ? 0 : distance < 20 ? 1 : 2);
            character.set_update_interval(distance < 14 ? 1 : 3, i);
            character.set_asleep(distance > 150);
            if (frame == 30 && i % 5 == 0) character.set_bool(wave, true);
        }
        jobs.prepare(crowd, {1.0f / 30, {}, &ground}, palette, matrices);
        pool.run(jobs);

        if (frame % 30 == 0) {
            const auto hat = crowd[0].joint_in_world(head);
            std::printf("after %d s the first head is %.1f m on and %.1f m up; matrices %08x\n", frame / 30,
                        hat.columns[14], hat.columns[13], checksum(matrices));
        }
    }
}

int main(int argc, char **argv) {
    if (argc < 2) {
        std::fprintf(stderr, "usage: crowd hero.krig [CHARACTERS] [THREADS]\n");
        return EXIT_FAILURE;
    }
    const auto number = [&](int index, int usual) {
        return size_t(std::max(1, argc > index ? std::atoi(argv[index]) : usual));
    };
    try {
        run(argv[1], number(2, 200), number(3, 4));
    } catch (const std::exception &error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
