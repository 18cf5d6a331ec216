// nanoflann behind the two functions that `run.py` calls on each peer.
#include <nanoflann.hpp>

constexpr int WIDTH = 27;

struct Rows {
    const float *values;
    size_t count;

    size_t kdtree_get_point_count() const { return count; }
    float kdtree_get_pt(size_t row, size_t column) const { return values[row * WIDTH + column]; }
    template <class Box> bool kdtree_get_bbox(Box &) const { return false; }
};

using Tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Adaptor<float, Rows>, Rows, WIDTH>;

extern "C" Tree *build(const float *features, size_t count) {
    return new Tree(WIDTH, *new Rows{features, count}, {16});
}

extern "C" void nearest(const Tree *tree, const float *queries, size_t count, float *costs) {
    for (size_t query = 0; query < count; ++query) {
        uint32_t index;
        tree->knnSearch(queries + query * WIDTH, 1, &index, costs + query);
    }
}
