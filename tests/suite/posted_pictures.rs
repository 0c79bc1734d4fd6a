//! A picture that she posted never goes to reverse-image search, however it comes back to her.

use serde_json::json;

use crate::{
    harness::{
        Magpie,
        pictures::{look_alike, photo},
    },
    stand_ins::{
        discord::{Attachment, GENERAL, GUEST, OFF_TOPIC},
        lookups::KEY,
    },
};

async fn with_a_kept_ledger() -> Magpie {
    let mut magpie = Magpie::new().await;
    magpie.set("GOOGLE_VISION_API_KEY", KEY);
    magpie.set("MAGPIE_REVERSE_IMAGE", "google");
    magpie.keep(&photo(1), "the ledger").await;
    magpie.serving().await
}

fn uploads(magpie: &Magpie) -> usize {
    let requests = magpie.providers.requests().into_iter();
    requests.filter_map(|request| request.picture).count()
}

#[tokio::test]
async fn a_shared_copy_is_not_uploaded_when_forwarded_replied_to_or_posted_again() {
    let magpie = with_a_kept_ledger().await;
    let owner = magpie.owner_in_channel().expecting("ledger");
    let found = owner.runs("recall", [("query", "ledger".into())]).await;
    let click = owner.person.clicks(found.id, "Share here");
    let shared = owner.expecting("Shared by").answer_to(&click).await;
    let saved = shared.attachments[0].bytes.to_vec();
    let (owner, guest) = (magpie.owner(), magpie.chatter(GUEST, OFF_TOPIC));

    owner.answer_after(owner.person.forwards(shared.id)).await;
    let forward = guest.person.forwards(shared.id);
    let reply = guest.writes("what is it?").replying_to(forward);
    guest.answer_after(reply.send()).await;
    guest.shares("what is it?", "holiday.jpg", &saved).await;
    let just_before = guest.person.writes("");
    just_before
        .attaching(Attachment::new("a.jpg", saved))
        .send();
    guest.says("and that?").await;

    let requests = magpie.model.requests();
    assert!(
        requests
            .iter()
            .all(|it| look_alike(&it.pictures[0], &photo(1)))
    );
    assert_eq!((requests.len(), uploads(&magpie)), (4, 0));
}

#[tokio::test]
async fn a_recalled_original_is_not_uploaded_under_another_name_or_after_it_is_forgotten() {
    let magpie = with_a_kept_ledger().await;
    let owner = magpie.owner();
    let recall = json!({ "query": "ledger" });
    magpie
        .model
        .calls("recall_image", recall)
        .then_says("Here.");
    let shown = owner.says("show the ledger").await;

    owner
        .shares("what is it?", "a.jpg", &shown.attachments[0].bytes)
        .await;
    magpie.json(&["forget", "1"]).await;
    owner.answer_after(owner.person.forwards(shown.id)).await;

    assert!(look_alike(
        &magpie.model.last_request().pictures[0],
        &photo(1)
    ));
    assert_eq!(uploads(&magpie), 0);
}

#[tokio::test]
async fn a_forward_is_uploaded_only_when_a_person_is_known_to_have_posted_it() {
    let magpie = with_a_kept_ledger().await;
    let friend = magpie.discord.person(GUEST, GENERAL).writes("");
    let posted = friend
        .attaching(Attachment::new("kept-1.jpg", photo(2)))
        .send();
    let owner = magpie.owner();

    owner.answer_after(owner.person.forwards(posted)).await;
    assert_eq!(uploads(&magpie), 1);

    magpie.discord.delete(posted);
    owner.answer_after(owner.person.forwards(posted)).await;
    assert_eq!(uploads(&magpie), 1);
}
