#include "judge/shapes/stats.h"

#include <math.h>

#define NORMAL_QUARTILES_APART 1.349

/* Hoare's selection: linear time, where sorting a million samples would not be. */
static double select_rank(double *values, long count, long rank)
{
    for (long left = 0, right = count - 1; left < right;) {
        double pivot = values[rank];
        long low = left;
        long high = right;
        while (low <= high) {
            while (values[low] < pivot)
                low++;
            while (pivot < values[high])
                high--;
            if (low <= high) {
                double held = values[low];
                values[low++] = values[high];
                values[high--] = held;
            }
        }
        left = high < rank ? low : left;
        right = rank < low ? high : right;
    }
    return values[rank];
}

double quantile(double *values, size_t count, double share)
{
    return count ? select_rank(values, (long)count, (long)(share * (double)(count - 1) + 0.499))
                 : 0;
}

double robust_deviation(double *values, size_t count)
{
    double upper = quantile(values, count, 1 - QUARTILE);
    return (upper - quantile(values, count, QUARTILE)) / NORMAL_QUARTILES_APART;
}

/* The finite series for whole degrees of freedom. */
double student_tail(double t, size_t freedom)
{
    double angle = atan(t / sqrt((double)freedom));
    double cosine = cos(angle);
    size_t odd = freedom % 2;
    double term = odd ? cosine : 1;
    double sum = 0;
    for (size_t power = odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    double within = odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
    return fmax(0, (1 - within) / 2);
}

/* Fisher's expansion in the inverse of the degrees of freedom. */
double student_95(size_t freedom)
{
    if (freedom < 3)
        return freedom == 2 ? 4.31 : 12.8;
    double inverse = 1 / (double)freedom;
    return 1.96 + inverse * (2.37 + inverse * (2.82 + inverse * 3.2));
}

double coin_tail(size_t heads, size_t tosses)
{
    double term = pow(0.5, (double)tosses);
    double sum = 0;
    for (size_t tails = 0; tails + heads <= tosses; tails++) {
        sum += term;
        term *= (double)(tosses - tails) / (double)(tails + 1);
    }
    return sum;
}

static double mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return count ? sum / (double)count : 0;
}

struct line line_fit(const double *x, const double *y, size_t count)
{
    struct plane plane = plane_fit(x, NULL, y, count);
    return (struct line){plane.constant, plane.u};
}

struct plane plane_fit(const double *u, const double *v, const double *y, size_t count)
{
    double mean_u = mean(u, count), mean_v = v ? mean(v, count) : 0, mean_y = mean(y, count);
    double uu = 0, uv = 0, vv = 0, uy = 0, vy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        double du = u[i] - mean_u, dv = v ? v[i] - mean_v : 0, dy = y[i] - mean_y;
        uu += du * du;
        uv += du * dv;
        vv += dv * dv;
        uy += du * dy;
        vy += dv * dy;
        yy += dy * dy;
    }
    struct plane plane = {.spread = uu};
    double determinant = uu * vv - uv * uv;
    if (determinant > 1e-10 * uu * vv) {
        plane.u = (uy * vv - vy * uv) / determinant;
        plane.v = (vy * uu - uy * uv) / determinant;
    } else if (uu > 0) {
        plane.u = uy / uu;
    }
    plane.constant = mean_y - plane.u * mean_u - plane.v * mean_v;
    plane.squares = fmax(0, yy - plane.u * uy - plane.v * vy);
    return plane;
}

double serial_correlation(const double *residuals, size_t count)
{
    double squares = 0;
    double products = 0;
    for (size_t i = 0; i < count; i++) {
        squares += residuals[i] * residuals[i];
        products += i ? residuals[i] * residuals[i - 1] : 0;
    }
    return squares > 0 ? fmin(1, fmax(0, products / squares)) : 0;
}
