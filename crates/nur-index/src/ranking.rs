//! From scores to an order.

/// The share of a fused score that meaning decides.
const MEANING: f32 = 0.7;
/// The cosine from which a text with no word of the query is still about it.
const RELATED: f32 = 0.35;

/// Brings both kinds of score to between 0 and 1, and mixes them. Unlike a fusion of ranks, this
/// keeps the lead of an exact match on a rare name.
pub(crate) fn fuse(keyword: &mut [f32], similarity: &[Option<f32>]) {
    let known = || similarity.iter().flatten().copied();
    let typical = known().sum::<f32>() / known().count() as f32;
    let spread = known().fold(typical, f32::max) - typical;
    let best = keyword.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    for (score, similarity) in keyword.iter_mut().zip(similarity) {
        let by_keyword = *score / best;
        let by_meaning = match similarity {
            Some(similarity) if spread > 0.0 => ((similarity - typical) / spread).max(0.0),
            _ => by_keyword,
        };
        *score = MEANING * by_meaning + (1.0 - MEANING) * by_keyword;
    }
}

/// For a search whose right answer is often nothing: what shares neither words nor meaning with the
/// query stays at 0, however it compares with the rest.
pub(crate) fn fuse_related(keyword: &mut [f32], similarity: &[Option<f32>]) {
    let best = keyword.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    for (score, similarity) in keyword.iter_mut().zip(similarity) {
        *score = *score / best * RELATED + similarity.filter(|&cosine| cosine >= RELATED).unwrap_or_default();
    }
}

/// The documents with the highest scores above 0, best first.
pub(crate) fn best(scores: &[f32], limit: usize) -> Vec<usize> {
    let order = |one: &usize, other: &usize| scores[*other].total_cmp(&scores[*one]).then(one.cmp(other));
    let mut documents: Vec<_> = (0..scores.len()).filter(|&document| scores[document] > 0.0).collect();
    if documents.len() > limit {
        documents.select_nth_unstable_by(limit, order);
        documents.truncate(limit);
    }
    documents.sort_unstable_by(order);
    documents
}
